/* The state of a track while its waits are charged (charges.c), and the writing of its history meanwhile. What each
 * segment and call needs of that is inline. */
#pragma once

#include "analyzer/passes/polling.h"
#include "analyzer/passes/waits.h"
#include "analyzer/prediction/writer.h"

/* Of a context of the track at hand. */
struct meaning {
    uint32_t context; /* among its rank's */
    uint32_t tag;     /* of its segments in the history */
    uint32_t stage, callers, region;
    uint32_t last_sums[2]; /* to which it was charged, plus 1: for a late sender, and for another pattern */
    bool is_task_wait;
    uint64_t busy_ticks;
};

struct charger {
    struct waiting *waiting;
    struct replay *replay;
    struct span window;
    struct rank_waits result;
    struct map sums_by_key;
    const struct part *next_part, *parts_end;

    /* Of the track at hand. */
    uint32_t track;
    struct meaning *meanings;
    size_t context_count;
    uint64_t now_ticks;
    uint32_t call;
    VECTOR(struct stretch) stretches;              /* of that call */
    VECTOR(struct listed_dependency) dependencies; /* of the window of calls */

    struct script_writer *writer; /* NULL unless scripts are written */
    struct history history;       /* without streams unless it is written */
    uint64_t next_checkpoint, waited_ticks;
    struct polling polling;
    uint32_t next_cut;
    uint64_t spoilt_cuts, ordered_stretches;

    /* Times are added up by activity, and settled wherever the stage changes or a span of the scope begins or ends. */
    uint64_t open_ticks[HISTORY_ACTIVITY + 1];
    uint64_t edge_ticks;
    struct span working;
    bool is_main, has_threads, is_working, is_selected;
    bool only_computes;     /* outside MPI */
    uint32_t early_workers; /* of the rank: those that count as idle before they began */
    uint32_t stage;
    struct stage_times *times; /* of that stage */
    struct stage_times unused_times;
    struct map stage_places;
    uint64_t compute_ticks;                                 /* so far outside MPI, in the working span */
    uint64_t acted_ticks;                                   /* the part of it that actions have */
    uint64_t work_ticks, mpi_wait_ticks, thread_wait_ticks; /* so far in the scope */

    uint32_t first_of_call[WINDOW_CALLS]; /* among the dependencies, or NONE */
};

/* The segments of a call, which begins at the charger's present time. */
struct call_segments {
    const struct stretch *first, *end;
    uint64_t end_ticks;
};

/* NONE ends the last stage. */
void history_change_stage(struct charger *self, uint32_t stage);

void history_add_checkpoint(struct charger *self);
void history_add_slowly(struct charger *self, struct meaning *meaning, uint64_t ticks, uint32_t wait);
void history_add_position(struct charger *self, uint64_t actions, uint32_t call, bool has_waited);
uint32_t history_kind_of_wait(const struct charger *self, struct call_segments call, uint32_t pattern);
/* Before a call with those dependencies, or with NULL at the end of the track. Where the call goes on waiting for what
 * was polled for, it gives the polls, which are part of that wait; else zeroes. */
struct polling history_end_polling(struct charger *self, const struct meaning *call, uint32_t first, bool waits);

void history_begin(struct charger *self);
/* A track that lacks a cut is of no concern to the later pieces, unless it is linked. */
void history_end(struct charger *self);

static inline uint64_t thread_waits(const uint64_t *open) {
    return open[HISTORY_BARRIER_WAIT] + open[HISTORY_LOCK_WAIT] + open[HISTORY_THREAD_WAIT];
}

static inline uint64_t in_io(const uint64_t *open) {
    return open[ACTIVITY_IO] + open[ACTIVITY_MPI_IO];
}

/* MPI-IO is among it, since it takes as long on any network. */
static inline uint64_t outside_mpi(const uint64_t *open) {
    return open[ACTIVITY_COMPUTE] + in_io(open) + open[ACTIVITY_IDLE] + open[ACTIVITY_THREADS] + open[HISTORY_NO_WORK] +
           thread_waits(open);
}

HOT void add_action(struct charger *self, uint64_t ticks, uint32_t kind, uint32_t stage) {
    *STREAM_ADD(self->history.streams[ACTIONS], struct action) = (struct action){ticks, .kind = kind, stage};
}

HOT void add_computing(struct charger *self, uint32_t kind) {
    uint64_t open_ticks = self->only_computes ? self->open_ticks[ACTIVITY_COMPUTE] : outside_mpi(self->open_ticks);
    uint64_t compute_ticks = self->compute_ticks + (self->is_working ? open_ticks : 0);
    add_action(self, compute_ticks - self->acted_ticks, kind, 0);
    self->acted_ticks = compute_ticks;
}

/* `wait` is HISTORY_WAITS with what takes the place of the activity, or 0. */
HOT uint32_t tag_of(const struct meaning *meaning, uint32_t wait) {
    return wait ? (meaning->tag & ~(uint32_t)HISTORY_ACTIVITY) | wait : meaning->tag;
}

HOT void put_segment(struct charger *self, struct meaning *meaning, struct segment segment, uint64_t ticks,
                     uint32_t wait) {
    struct stream *segments = self->history.streams[SEGMENTS];
    *STREAM_ADD(segments, struct segment) = segment;
    meaning->busy_ticks += wait ? 0 : ticks;
    self->now_ticks += ticks;
    if (__builtin_expect(segments->count == self->next_checkpoint, 0))
        history_add_checkpoint(self);
}

HOT void add_segment(struct charger *self, uint32_t context, uint64_t ticks, uint32_t wait) {
    struct meaning *meaning = &self->meanings[context];
    if (ticks == 0)
        return;
    if (__builtin_expect(meaning->stage != self->stage || self->now_ticks + ticks >= self->edge_ticks || ticks >> 32,
                         0)) {
        history_add_slowly(self, meaning, ticks, wait);
        return;
    }
    self->open_ticks[tag_of(meaning, wait) & HISTORY_ACTIVITY] += ticks;
    put_segment(self, meaning, (struct segment){(uint32_t)ticks, tag_of(meaning, wait)}, ticks, wait);
}

/* A stage may begin with the call. */
HOT void enter_call(struct charger *self, uint32_t context, uint64_t ticks) {
    if (__builtin_expect(self->meanings[context].stage != self->stage, 0) && ticks > 0)
        history_change_stage(self, self->meanings[context].stage);
    add_computing(self, ACTION_CALL);
}

/* Adds the call's segments from now until then. They began at `begin_ticks`. */
HOT void add_call_segments(struct charger *self, struct call_segments call, uint64_t begin_ticks, uint64_t until_ticks,
                           uint32_t wait) {
    for (const struct stretch *stretch = call.first; stretch < call.end && self->now_ticks < until_ticks; stretch++) {
        begin_ticks += stretch->ticks;
        if (begin_ticks > self->now_ticks)
            add_segment(self, stretch->context, earlier(begin_ticks, until_ticks) - self->now_ticks, wait);
    }
}

HOT uint64_t selected_wait_ticks(const struct charger *self) {
    uint64_t open_ticks = self->open_ticks[HISTORY_MPI_WAIT] + (self->has_threads ? thread_waits(self->open_ticks) : 0);
    return self->mpi_wait_ticks + self->thread_wait_ticks + (self->is_selected ? open_ticks : 0);
}

/* `pattern` is that of the wait's first part. */
HOT void write_wait(struct charger *self, struct call_segments call, uint32_t first, const struct dependency *latest,
                    uint32_t pattern, bool is_collective) {
    uint64_t begin_ticks = self->now_ticks;
    uint32_t kind =
        __builtin_expect(self->has_threads, 0) ? history_kind_of_wait(self, call, pattern) : HISTORY_MPI_WAIT;
    bool is_idle = pattern == IDLE_PATTERN;
    bool lacks_work = is_idle || pattern == WORK_PATTERN;
    uint64_t selected_ticks = selected_wait_ticks(self);
    add_call_segments(self, call, begin_ticks, earlier(latest->ticks, call.end_ticks), HISTORY_WAITS | kind);
    selected_ticks = is_idle ? 0 : selected_wait_ticks(self) - selected_ticks;
    self->waited_ticks += is_idle ? 0 : self->now_ticks - begin_ticks;
    self->result.workless_ticks += lacks_work ? selected_ticks : 0;
    struct wait wait = {begin_ticks,
                        self->now_ticks,
                        lacks_work ? 0 : selected_ticks,
                        is_collective,
                        is_idle,
                        lacks_work,
                        kind == HISTORY_MPI_WAIT    ? LEVEL_RANKS
                        : kind == HISTORY_LOCK_WAIT ? LEVEL_LOCK
                                                    : LEVEL_THREADS,
                        .culprit = latest->culprit == self->track ? NONE : latest->culprit,
                        (uint32_t)self->history.streams[COLLECTIVE_ENDS]->count,
                        .callers = self->meanings[call.first->context].callers};
    if (__builtin_expect(latest->pattern == PATTERN_POLLING, 0)) {
        polling_add(&self->polling, wait, self->meanings[call.first->context].region);
        return;
    }
    if (__builtin_expect(self->polling.ticks > 0, 0)) {
        struct polling polls = history_end_polling(self, &self->meanings[call.end[-1].context], first, true);
        wait.begin_ticks -= polls.ticks;
        wait.selected_ticks += polls.selected_ticks;
    }
    *STREAM_ADD(self->history.streams[WAITS], struct wait) = wait;
}

/* `latest` is what ended its wait, if it had one. */
HOT void write_call(struct charger *self, struct call_segments call, uint32_t first, const struct dependency *latest,
                    uint32_t pattern) {
    uint64_t end_ticks = call.end_ticks;
    const struct linking *linking = self->waiting->linking;
    struct stream **streams = self->history.streams;
    uint64_t begin_ticks = self->now_ticks;
    const struct stretch *stretch = call.first;
    while (stretch + 1 < call.end && stretch->ticks == 0)
        stretch++;
    enter_call(self, stretch->context, stretch->ticks);
    uint64_t actions = streams[ACTIONS]->count;
    bool is_replayed = end_ticks > self->working.from_ticks && begin_ticks < self->working.to_ticks;
    uint64_t limit_ticks = span_clamp(self->working, end_ticks);
    const struct dependency *collective = NULL;
    for (uint32_t at = first; at != NONE; at = self->dependencies.items[at].next) {
        const struct dependency *dependency = &self->dependencies.items[at].dependency;
        /* On an instant network, nothing comes later than it really did, or than its track began to work. */
        bool is_limited = later(dependency->ticks, self->waiting->latest_start_ticks) > limit_ticks;
        if (dependency->need.track != NONE && is_replayed)
            add_action(self, is_limited ? limit_ticks : 0, dependency->need.track, dependency->need.call);
        collective = dependency->sequence != NONE ? dependency : collective;
        if (__builtin_expect(dependency->ticks > end_ticks, 0) && dependency->culprit != NONE) {
            self->spoilt_cuts |= cuts_between(linking, end_ticks, dependency->ticks);
            self->ordered_stretches |= (uint64_t)1 << self->next_cut;
        }
    }
    bool is_cut = collective && self->next_cut < linking->cut_count && collective->sequence == linking->cut_sequence &&
                  collective->ordinal == linking->cuts[self->next_cut].ordinal;
    if (is_cut) {
        bool is_clean = self->dependencies.items[first].next == NONE && begin_ticks > self->working.from_ticks &&
                        end_ticks < self->working.to_ticks;
        self->spoilt_cuts |= (uint64_t)!is_clean << self->next_cut++;
    }
    if (latest)
        write_wait(self, call, first, latest, pattern, collective != NULL);
    else if (__builtin_expect(self->polling.ticks > 0, 0))
        history_end_polling(self, &self->meanings[call.end[-1].context], first, false);
    if (is_cut)
        history_add_position(self, actions, self->call + 1, latest != NULL);
    add_call_segments(self, call, begin_ticks, end_ticks, 0);
    if (collective)
        *STREAM_ADD(streams[COLLECTIVE_ENDS], struct collective_end) =
            (struct collective_end){end_ticks, self->waited_ticks, collective->sequence, collective->ordinal};
}
