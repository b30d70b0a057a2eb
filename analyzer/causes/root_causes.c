/* Charges each wait to what its culprit did more of, and passes the rest on to the culprit's own waits.
 *
 * It goes backward in time, so a wait has received all that is passed to it before its own turn. What is passed on is
 * spread over an interval of the culprit in proportion to the waits in it. So it is kept as a rate per tick of waiting,
 * which lapses where the interval begins, and no wait is ever looked up. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/causes/history.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* A thread's busy time in an interval, by call path. */
struct tally {
    uint32_t location;
    struct span interval;
    uint64_t *ticks;
    uint32_t *contexts;     /* one of each path's, on the thread's rank */
    VECTOR(uint32_t) paths; /* those with time */
};

struct debt {
    double rate;
    struct heap lapses; /* parts of the rate, by the complement of their times */
};

struct blamer {
    struct inquiry *inquiry;
    struct debt *debts; /* by location */
    struct tally own, culprit;
    VECTOR(uint64_t) totals;
    VECTOR(uint32_t) creditors; /* for each wait of the group, how many others of it are still to pass something on */
    VECTOR(double) costs;
};

static inline void tally_add(struct tally *tally, const struct rank_facts *rank, uint32_t context, uint64_t ticks) {
    uint32_t path = rank->contexts[context].path;
    if (tally->ticks[path] == 0 && ticks > 0) {
        *MUST_ADD(&tally->paths) = path;
        tally->contexts[path] = context;
    }
    tally->ticks[path] += ticks;
}

/* Adds all from the first checkpoint in the interval up to the given one. Gives the segments before that first one. */
static uint64_t skip_checkpoints(struct blamer *self, struct tally *tally, size_t last) {
    const struct history *history = &self->inquiry->histories[tally->location];
    const struct rank_facts *rank = &self->inquiry->ranks[rank_of(self->inquiry, tally->location)];
    size_t first = 0;
    for (size_t end = last; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (history->checkpoint_ticks.items[middle] < tally->interval.from_ticks)
            first = middle + 1;
        else
            end = middle;
    }
    size_t count = rank->context_count;
    if (first < last) {
        must_succeed(VECTOR_RESERVE(&self->totals, 2 * count));
        stream_copy(history->totals, first * count, count, self->totals.items);
        stream_copy(history->totals, last * count, count, self->totals.items + count);
        for (uint32_t context = 0; context < count; context++)
            tally_add(tally, rank, context, self->totals.items[count + context] - self->totals.items[context]);
    }
    return (first + 1) * history->checkpoint_segments;
}

/* The members of a collective all ask for the same interval of its last arrival. */
static void take_tally(struct blamer *self, struct tally *tally, uint32_t location, struct span interval) {
    if (tally->location == location && tally->interval.from_ticks == interval.from_ticks &&
        tally->interval.to_ticks == interval.to_ticks)
        return;
    while (tally->paths.count > 0)
        tally->ticks[tally->paths.items[--tally->paths.count]] = 0;
    tally->location = location;
    tally->interval = interval;
    struct history *history = &self->inquiry->histories[location];
    const struct thread_log *log = &self->inquiry->post->threads[location];
    const struct rank_facts *rank = &self->inquiry->ranks[rank_of(self->inquiry, location)];
    uint64_t left = interval.from_ticks < interval.to_ticks ? history_seek(history, log, interval.to_ticks) : 0;
    uint64_t checkpoint = left > 0 ? (left - 1) / history->checkpoint_segments : 0;
    for (uint64_t begin_ticks = UINT64_MAX; left > 0 && begin_ticks > interval.from_ticks;) {
        if (left == checkpoint * history->checkpoint_segments)
            left = skip_checkpoints(self, tally, checkpoint - 1);
        struct segment segment = history_segment(history, --left);
        begin_ticks = segment_begin_ticks(history, log, left);
        if (!segment.is_wait)
            tally_add(tally, rank, segment.context, span_overlap(interval, begin_ticks, segment.end_ticks));
    }
}

static void lapse(struct debt *debt, uint64_t now_ticks) {
    while (debt->lapses.count > 0 && ~debt->lapses.items[0].key >= now_ticks)
        debt->rate -= heap_pop(&debt->lapses).real;
    /* Rounding must not outlive the parts. */
    if (debt->lapses.count == 0 || debt->rate < 0)
        debt->rate = 0;
}

static double cost_of(struct blamer *self, const struct episode *episode) {
    struct debt *debt = &self->debts[episode->location];
    lapse(debt, episode->end_ticks);
    return (double)episode->selected_ticks + debt->rate * (double)(episode->end_ticks - episode->begin_ticks);
}

static uint64_t excess_of(const struct blamer *self, uint32_t path) {
    return self->culprit.ticks[path] - earlier(self->own.ticks[path], self->culprit.ticks[path]);
}

/* Gives the rate that it passed on. */
static double blame(struct blamer *self, const struct episode *episode, double cost_ticks) {
    if (cost_ticks == 0)
        return 0;
    uint64_t whole_ticks = 0;
    if (episode->culprit != NONE) {
        take_tally(self, &self->own, episode->location, (struct span){episode->own_since_ticks, episode->begin_ticks});
        take_tally(self, &self->culprit, episode->culprit,
                   (struct span){episode->culprit_since_ticks, episode->end_ticks});
        whole_ticks = episode->culprit_waited_ticks;
        for (size_t i = 0; i < self->culprit.paths.count; i++)
            whole_ticks += excess_of(self, self->culprit.paths.items[i]);
    }
    if (whole_ticks == 0) {
        self->inquiry->unexplained_ticks += cost_ticks;
        return 0;
    }
    double rate = cost_ticks / (double)whole_ticks;
    struct rank_facts *rank = &self->inquiry->ranks[rank_of(self->inquiry, episode->culprit)];
    if (!rank->cost_ticks)
        rank->cost_ticks = must_allocate(rank->context_count, sizeof *rank->cost_ticks);
    for (size_t i = 0; i < self->culprit.paths.count; i++) {
        uint32_t path = self->culprit.paths.items[i];
        rank->cost_ticks[self->culprit.contexts[path]] += rate * (double)excess_of(self, path);
    }
    if (episode->culprit_waited_ticks > 0) {
        struct debt *debt = &self->debts[episode->culprit];
        lapse(debt, episode->end_ticks);
        heap_push(&debt->lapses, (struct heap_item){~episode->culprit_since_ticks, .real = rate});
        debt->rate += rate;
    }
    return rate;
}

/* The wait of the same group that this one passes something on to, or NONE. */
static uint32_t debtor_of(const struct rewind *rewind, size_t index) {
    const struct episode *episode = &rewind->group.items[index];
    return episode->culprit != NONE && episode->culprit_since_ticks < episode->end_ticks
               ? rewind->place_of_location[episode->culprit]
               : NONE;
}

/* Waits that end at one time may form chains, which are followed from their far ends. What is left over then waits in a
 * circle, which only clocks that disagree can cause. What goes round it has no cause. */
static void blame_group(struct blamer *self, const struct rewind *rewind) {
    const struct episode *group = rewind->group.items;
    size_t count = rewind->group.count;
    must_succeed(VECTOR_RESERVE(&self->creditors, count) && VECTOR_RESERVE(&self->costs, count));
    uint32_t *creditors = self->creditors.items;
    for (size_t i = 0; i < count; i++)
        creditors[i] = 0;
    for (size_t i = 0; i < count; i++)
        if (debtor_of(rewind, i) != NONE)
            creditors[debtor_of(rewind, i)]++;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t at = i; at != NONE && creditors[at] == 0;) {
            blame(self, &group[at], cost_of(self, &group[at]));
            creditors[at] = NONE;
            at = debtor_of(rewind, at);
            if (at != NONE)
                creditors[at]--;
        }
    }
    for (size_t i = 0; i < count; i++)
        self->costs.items[i] = creditors[i] != NONE ? cost_of(self, &group[i]) : 0;
    for (size_t i = 0; i < count; i++) {
        if (creditors[i] == NONE)
            continue;
        const struct episode *next = &group[debtor_of(rewind, i)];
        double rate = blame(self, &group[i], self->costs.items[i]);
        self->inquiry->unexplained_ticks += rate * (double)(next->end_ticks - next->begin_ticks);
    }
}

static struct tally tally_new(size_t path_count) {
    return (struct tally){.location = NONE,
                          .ticks = must_allocate(path_count, sizeof(uint64_t)),
                          .contexts = must_allocate(path_count, sizeof(uint32_t))};
}

static void tally_free(struct tally *tally) {
    free(tally->ticks);
    free(tally->contexts);
    free(tally->paths.items);
}

void find_root_causes(struct inquiry *inquiry) {
    size_t count = inquiry->post->definitions->locations.count;
    struct blamer self = {inquiry, must_allocate(count, sizeof *self.debts), tally_new(inquiry->path_count),
                          .culprit = tally_new(inquiry->path_count)};
    struct rewind rewind = rewind_open(inquiry);
    while (rewind_next(&rewind))
        blame_group(&self, &rewind);
    rewind_close(&rewind);
    for (size_t i = 0; i < count; i++)
        free(self.debts[i].lapses.items);
    tally_free(&self.own);
    tally_free(&self.culprit);
    free(self.debts);
    free(self.totals.items);
    free(self.creditors.items);
    free(self.costs.items);
}
