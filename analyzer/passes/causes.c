/* Charges each wait to what its culprit did more of, and passes the rest on to the culprit's own waits.
 *
 * A sweep backward comes to a wait after all that is passed to it. That is spread over an interval of the culprit
 * (intervals.h) in proportion to the waits in it. So it is kept as a rate per tick of waiting, which expires where the
 * interval begins, and no wait is ever looked up. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/attribution.h"
#include "analyzer/passes/intervals.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* With more, rows are fetched ahead. */
enum { MANY_TRACKS = 256 };

/* Of what is passed on to waits. */
struct rate {
    double sum;
    struct heap expiries; /* its parts, by the complement of their times */
};

struct backward_track {
    struct reader segments;
    struct boundary at; /* the one that was sought last */
    struct rate rate;
    uint32_t rank;
    uint32_t place_in_group; /* or NONE */
    struct reader far_segments, checkpoints, observations;
    /* The sum of the rates at which it was last blamed, and how far back those intervals reach. */
    double blamed_rate;
    uint64_t blamed_since_ticks;
    struct rate mpi_rate; /* what only its waits in MPI get besides */
};

/* A track's time in an interval. Each call path has two slots: for its busy time, and for its waits, which is never
 * read. */
struct tally {
    uint32_t track;
    struct span interval;
    uint64_t *ticks; /* by slot */
    uint32_t *slots; /* those that may have time */
    size_t count;
    /* Where there are few paths, each has a bit while times are added, which costs less than listing its slot. */
    uint64_t paths;
    bool has_few;
};

enum { FEW_PATHS = 64 };

struct excess {
    uint64_t ticks;
    uint32_t path;
};

struct backward {
    struct piece *piece;
    struct backward_track *tracks;
    VECTOR(struct ordered_wait) group; /* the waits that end at one time. A track has at most one among them */
    struct tally own, culprit;
    struct excess *excess, *excess_end;
    VECTOR(uint32_t) givers; /* for each wait of the group, how many others of it are still to pass something on */
    VECTOR(double) costs;
    double unexplained_ticks;
};

HOT void tally_add(struct tally *tally, uint32_t slot, uint64_t ticks, bool has_few) {
    if (has_few) {
        tally->paths |= (uint64_t)1 << slot / 2;
    } else {
        tally->slots[tally->count] = slot;
        tally->count += (tally->ticks[slot] == 0) & (ticks > 0);
    }
    tally->ticks[slot] += ticks;
}

HOT uint32_t slot_of(struct segment segment) {
    return segment.tag >> (SEGMENT_FLAG_BITS - 1);
}

/* Adds the segments before the boundary, which is in the interval, back to the start of that but not beyond the first
 * `floor`. Most of the time of `spur waits` that is not reading goes here. */
HOT struct boundary tally_segments(struct tally *whole, struct reader *segments, struct boundary at, uint64_t floor,
                                   bool has_few) {
    struct tally tally = *whole;
    uint64_t left_ticks = at.ticks - tally.interval.from_ticks;
    while (at.count > floor && left_ticks > 0) {
        const struct segment *end = READ_AT(segments, struct segment, at.count - 1) + 1;
        const struct segment *first = end - earlier(at.count - floor, at.count - segments->first);
        const struct segment *segment = end;
        do {
            uint64_t ticks = segment_ticks(*--segment);
            if (ticks >= left_ticks) {
                tally_add(&tally, slot_of(*segment), left_ticks, has_few);
                left_ticks = 0;
                break;
            }
            tally_add(&tally, slot_of(*segment), ticks, has_few);
            left_ticks -= ticks;
        } while (segment > first);
        at.count -= (size_t)(end - segment);
    }
    whole->count = tally.count;
    whole->paths = tally.paths;
    return (struct boundary){at.count, tally.interval.from_ticks + left_ticks};
}

HOT struct boundary tally_back(struct tally *tally, struct reader *segments, struct boundary at, uint64_t floor) {
    return tally->has_few ? tally_segments(tally, segments, at, floor, true)
                          : tally_segments(tally, segments, at, floor, false);
}

/* The boundary is that of a checkpoint. Adds all from the first one in the interval up to it, and gives that one. */
static struct boundary skip_checkpoints(struct tally *tally, struct backward_track *track, const struct position *from,
                                        struct boundary at) {
    uint64_t rows = from->context_count + 1;
    uint64_t period = checkpoint_segments(from->context_count);
    uint64_t last = (from->rows[SEGMENTS] + at.count) / period - 1 - from->rows[CHECKPOINTS] / rows;
    uint64_t first = last;
    for (uint64_t step = 1, grows = true; step > 0; step = grows ? 2 * step : step / 2) {
        if (step <= first && READ_AT(&track->checkpoints, struct checkpoint_row, (first - step) * rows)->ticks >=
                                 tally->interval.from_ticks)
            first -= step;
        else
            grows = false;
    }
    if (first == last)
        return at;
    struct reader earlier_rows = {.slice = track->checkpoints.slice};
    at = (struct boundary){at.count - (last - first) * period,
                           READ_AT(&earlier_rows, struct checkpoint_row, first * rows)->ticks};
    for (uint64_t i = 1; i < rows; i++) {
        const struct checkpoint_row *row = READ_AT(&track->checkpoints, struct checkpoint_row, last * rows + i);
        tally_add(tally, 2 * (uint32_t)row->path,
                  row->ticks - READ_AT(&earlier_rows, struct checkpoint_row, first * rows + i)->ticks, tally->has_few);
    }
    reader_close(&earlier_rows);
    return at;
}

HOT void tally_interval(struct backward *self, struct tally *tally, uint32_t place, struct span interval) {
    struct backward_track *track = &self->tracks[place];
    const struct position *from = &self->piece->tracks.items[place].from;
    struct boundary at = seek(&track->segments, &track->at, interval.to_ticks);
    if (at.ticks > interval.to_ticks && at.count > 0) {
        struct segment cut = segment_at(&track->segments, --at.count);
        at.ticks -= segment_ticks(cut);
        tally_add(tally, slot_of(cut), interval.to_ticks - later(at.ticks, interval.from_ticks), tally->has_few);
    }
    if (at.ticks <= interval.from_ticks)
        return;
    /* Most intervals are too short for checkpoints to help. */
    uint64_t period = checkpoint_segments(from->context_count);
    at = tally_back(tally, &track->segments, at, at.count - earlier(at.count, period / 2));
    if (at.count == 0 || at.ticks <= interval.from_ticks)
        return;
    at = tally_back(tally, &track->segments, at,
                    at.count - earlier(at.count, (from->rows[SEGMENTS] + at.count) % period));
    if (at.count > 0 && at.ticks > interval.from_ticks)
        tally_back(tally, &track->far_segments, skip_checkpoints(tally, track, from, at), 0);
}

/* The members of a collective all ask for the same interval of its last arrival. */
static void take_tally(struct backward *self, struct tally *tally, uint32_t place, struct span interval) {
    if (tally->track == place && tally->interval.from_ticks == interval.from_ticks &&
        tally->interval.to_ticks == interval.to_ticks)
        return;
    size_t count = tally->count;
    while (count > 0)
        tally->ticks[tally->slots[--count]] = 0;
    tally->track = place;
    tally->interval = interval;
    tally->count = tally->paths = 0;
    if (interval.from_ticks < interval.to_ticks)
        tally_interval(self, tally, place, interval);
    count = tally->count;
    for (uint64_t paths = tally->paths; paths != 0; paths &= paths - 1)
        tally->slots[count++] = 2 * (uint32_t)__builtin_ctzll(paths);
    tally->count = count;
}

HOT double rate_at(struct rate *rate, uint64_t now_ticks) {
    while (rate->expiries.count > 0 && ~rate->expiries.items[0].key >= now_ticks)
        rate->sum -= heap_pop(&rate->expiries).real;
    /* Rounding must not outlive the parts. */
    if (rate->expiries.count == 0 || rate->sum < 0)
        rate->sum = 0;
    return rate->sum;
}

HOT void pass_on(struct rate *rate, const struct ordered_wait *wait, double part) {
    rate_at(rate, wait->end_ticks);
    heap_push(&rate->expiries, (struct heap_item){~wait->culprit_since_ticks, .real = part});
    rate->sum += part;
}

HOT double cost_of(struct backward *self, const struct ordered_wait *wait) {
    struct backward_track *track = &self->tracks[wait->track];
    double rate = rate_at(&track->rate, wait->end_ticks);
    if (track->mpi_rate.expiries.count > 0 && wait->level == LEVEL_RANKS)
        rate += rate_at(&track->mpi_rate, wait->end_ticks);
    return (double)wait->selected_ticks + rate * (double)(wait->end_ticks - wait->begin_ticks);
}

/* Lists what the culprit did more of than the track that waited, and gives the sum. */
HOT uint64_t find_excess(struct backward *self) {
    uint64_t sum_ticks = 0;
    struct excess *next = self->excess;
    for (size_t i = 0; i < self->culprit.count; i++) {
        uint32_t slot = self->culprit.slots[i];
        uint64_t ticks = self->culprit.ticks[slot] - earlier(self->own.ticks[slot], self->culprit.ticks[slot]);
        ticks = slot % 2 ? 0 : ticks;
        *next = (struct excess){ticks, slot / 2};
        next += ticks > 0;
        sum_ticks += ticks;
    }
    self->excess_end = next;
    return sum_ticks;
}

static void blame_code(struct backward *self, const struct ordered_wait *wait, double rate, double direct_rate) {
    const struct code *code = self->piece->waiting->replay->vocabulary->code;
    struct backward_track *culprit = &self->tracks[wait->culprit];
    bool overlaps = wait->end_ticks > culprit->blamed_since_ticks && culprit->blamed_rate > 0;
    struct charge charge = {self->culprit.interval,
                            culprit->rank,
                            code_of_callers(code, wait->callers),
                            FIGURE_COST + wait->level,
                            rate,
                            direct_rate,
                            overlaps ? culprit->blamed_rate : 0,
                            self->culprit.ticks,
                            self->own.ticks,
                            false};
    const struct track_data *data = self->piece->waiting->replay->data;
    const struct piece_track *tracks = self->piece->tracks.items;
    uint32_t own_main = main_track_of(self->piece->waiting->replay, self->tracks[wait->track].rank);
    charge.ignores_samples = own_main == tracks[wait->track].track && data[own_main].samples == NONE;
    charge_observations(self->piece, &culprit->observations, &charge);
    for (const struct excess *excess = self->excess; excess < self->excess_end; excess++)
        charge_cost(self->piece, &charge, excess->path, excess->ticks);
    culprit->blamed_rate = charge.earlier_rate + rate;
    culprit->blamed_since_ticks =
        overlaps ? later(culprit->blamed_since_ticks, wait->culprit_since_ticks) : wait->culprit_since_ticks;
    charge.interval = self->own.interval;
    charge.rate = -rate;
    charge.direct_rate = -direct_rate;
    charge.earlier_rate = 0;
    charge_observations(self->piece, &self->tracks[wait->track].observations, &charge);
}

/* Gives the rate that it passed on. */
static double blame(struct backward *self, const struct ordered_wait *wait, double cost_ticks) {
    if (cost_ticks == 0)
        return 0;
    if (wait->is_for_file) {
        figure_of(&self->piece->figures, self->tracks[wait->track].rank, FIGURE_COST + LEVEL_RANKS, wait->file_path)
            ->cost_ticks += cost_ticks;
        return 0;
    }
    uint64_t whole_ticks = 0;
    if (wait->culprit != NONE) {
        take_tally(self, &self->own, wait->track, (struct span){wait->own_since_ticks, wait->begin_ticks});
        take_tally(self, &self->culprit, wait->culprit, (struct span){wait->culprit_since_ticks, wait->end_ticks});
        whole_ticks = wait->culprit_waited_ticks + find_excess(self);
    }
    if (whole_ticks == 0) {
        self->unexplained_ticks += cost_ticks;
        return 0;
    }
    double rate = cost_ticks / (double)whole_ticks;
    struct backward_track *culprit = &self->tracks[wait->culprit];
    uint32_t owner = wait->level == LEVEL_RANKS ? culprit->rank : self->piece->tracks.items[wait->culprit].track;
    for (const struct excess *excess = self->excess; excess < self->excess_end; excess++)
        figure_of(&self->piece->figures, owner, FIGURE_COST + wait->level, excess->path)->cost_ticks +=
            rate * (double)excess->ticks;
    if (culprit->observations.slice.count > 0 && self->excess < self->excess_end)
        blame_code(self, wait, rate, (double)wait->selected_ticks / (double)whole_ticks);
    if (wait->culprit_waited_ticks > 0)
        pass_on(&culprit->rate, wait, rate * wait->thread_share);
    if (wait->culprit_waited_ticks > 0 && wait->thread_share < 1)
        pass_on(&culprit->mpi_rate, wait, rate * (1.0 - wait->thread_share));
    return rate;
}

HOT void fetch_segments(const struct backward_track *track) {
    enum { SEGMENTS_PER_LINE = 8, LINES = 3 };
    for (size_t line = 0; line < LINES; line++)
        READ_AHEAD(&track->segments, struct segment, track->at.count - 1 - line * SEGMENTS_PER_LINE);
}

/* The wait of the same group that this one passes something on to, or NONE. */
static uint32_t taker_of(const struct backward *self, size_t index) {
    const struct ordered_wait *wait = &self->group.items[index];
    return wait->culprit != NONE && wait->culprit_since_ticks < wait->end_ticks
               ? self->tracks[wait->culprit].place_in_group
               : NONE;
}

/* Waits that end at one time may form chains, which are followed from their far ends. What is left over then waits in a
 * circle, which only clocks that disagree can cause. What goes round it has no cause. */
static void blame_group(struct backward *self) {
    const struct ordered_wait *group = self->group.items;
    size_t count = self->group.count;
    must_succeed(VECTOR_RESERVE(&self->givers, count) && VECTOR_RESERVE(&self->costs, count));
    uint32_t *givers = self->givers.items;
    for (size_t i = 0; i < count; i++)
        givers[i] = 0;
    for (size_t i = 0; i < count; i++)
        if (taker_of(self, i) != NONE)
            givers[taker_of(self, i)]++;
    for (uint32_t i = 0; i < count; i++) {
        if (i + 2 * WAITS_AHEAD < count) {
            __builtin_prefetch(&self->tracks[group[i + 2 * WAITS_AHEAD].track]);
            fetch_segments(&self->tracks[group[i + WAITS_AHEAD].track]);
        }
        for (uint32_t at = i; at != NONE && givers[at] == 0;) {
            blame(self, &group[at], cost_of(self, &group[at]));
            givers[at] = NONE;
            if ((at = taker_of(self, at)) != NONE)
                givers[at]--;
        }
    }
    for (size_t i = 0; i < count; i++)
        self->costs.items[i] = givers[i] != NONE ? cost_of(self, &group[i]) : 0;
    for (size_t i = 0; i < count; i++) {
        if (givers[i] == NONE)
            continue;
        const struct ordered_wait *next = &group[taker_of(self, i)];
        double rate = blame(self, &group[i], self->costs.items[i]);
        self->unexplained_ticks += rate * (double)(next->end_ticks - next->begin_ticks);
    }
}

HOT void fetch_earlier_tracks(const struct backward *self, struct reader *waits, uint64_t left) {
    if (left < 2 * WAITS_AHEAD || left - 2 * WAITS_AHEAD - waits->first >= waits->count)
        return;
    const struct ordered_wait *far = READ_AT(waits, struct ordered_wait, left - 2 * WAITS_AHEAD);
    const struct ordered_wait *near = READ_AT(waits, struct ordered_wait, left - WAITS_AHEAD);
    __builtin_prefetch(&self->tracks[far->track]);
    __builtin_prefetch(&self->tracks[far->culprit == NONE ? 0 : far->culprit]);
    fetch_segments(&self->tracks[near->track]);
    fetch_segments(&self->tracks[near->culprit == NONE ? 0 : near->culprit]);
}

static void sweep_backward(struct backward *self, struct slice ordered) {
    struct reader waits = {.slice = ordered};
    for (uint64_t left = ordered.count; left > 0;) {
        uint64_t end_ticks = READ_AT(&waits, struct ordered_wait, left - 1)->end_ticks;
        for (const struct ordered_wait *wait;
             left > 0 && (wait = READ_AT(&waits, struct ordered_wait, left - 1))->end_ticks == end_ticks; left--) {
            self->tracks[wait->track].place_in_group = (uint32_t)self->group.count;
            *MUST_ADD(&self->group) = *wait;
        }
        if (self->piece->tracks.count > MANY_TRACKS)
            fetch_earlier_tracks(self, &waits, left);
        if (self->group.count == 1)
            blame(self, self->group.items, cost_of(self, self->group.items));
        else
            blame_group(self);
        while (self->group.count > 0)
            self->tracks[self->group.items[--self->group.count].track].place_in_group = NONE;
    }
    reader_close(&waits);
}

static struct tally tally_new(size_t path_count) {
    return (struct tally){.track = NONE,
                          .ticks = must_allocate(2 * path_count, sizeof(uint64_t)),
                          .slots = must_allocate(2 * path_count + 1, sizeof(uint32_t)),
                          .has_few = path_count <= FEW_PATHS};
}

void find_causes(struct piece *piece) {
    struct replay *replay = piece->waiting->replay;
    size_t path_count = piece->waiting->paths->list.count;
    struct slice ordered = order_waits(piece);
    struct backward self = {piece, must_allocate(piece->tracks.count, sizeof *self.tracks),
                            .own = tally_new(path_count), tally_new(path_count),
                            .excess = must_allocate(path_count + 1, sizeof *self.excess)};
    for (size_t i = 0; i < piece->tracks.count; i++) {
        const struct piece_track *own = &piece->tracks.items[i];
        self.tracks[i] = (struct backward_track){
            {.slice = own->slices[SEGMENTS]},          {own->slices[SEGMENTS].count, own->to.ticks},
            .rank = rank_of_track(replay, own->track), NONE,
            {.slice = own->slices[SEGMENTS]},          {.slice = own->slices[CHECKPOINTS]},
            {.slice = own->slices[OBSERVATIONS]}};
    }
    sweep_backward(&self, ordered);
    figure_of(&piece->figures, NONE, FIGURE_COST, 0)->cost_ticks = self.unexplained_ticks;
    stream_free(ordered.stream);
    for (struct backward_track *track = self.tracks; track < self.tracks + piece->tracks.count; track++) {
        reader_close(&track->segments);
        reader_close(&track->far_segments);
        reader_close(&track->checkpoints);
        reader_close(&track->observations);
        free(track->rate.expiries.items);
        free(track->mpi_rate.expiries.items);
    }
    void *all[] = {self.tracks,        self.group.items, self.own.ticks,    self.own.slots,  self.culprit.ticks,
                   self.culprit.slots, self.excess,      self.givers.items, self.costs.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
