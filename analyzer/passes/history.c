/* Goes through a track's segments and dependencies together. A call waited as long as the longest of its waits, not as
 * long as their sum. That time is charged to its contexts and, where waits are explained, marked in the history. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/polling.h"
#include "analyzer/passes/waits.h"
#include "analyzer/replay/observations.h"
#include "formats/base/must.h"

/* Of a context of the track at hand. */
struct meaning {
    uint32_t context; /* among its rank's */
    uint32_t tag;     /* of its segments in the history */
    uint32_t stage, callers;
    uint32_t last_sum; /* to which it was charged, plus 1 */
    bool is_task_wait;
    uint64_t busy_ticks;
};

struct listed_dependency {
    struct dependency dependency;
    uint32_t next;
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

    struct history history; /* without streams unless it is written */
    uint64_t next_checkpoint, waited_ticks;
    struct polling polling;
    uint32_t next_cut;
    uint64_t spoilt_cuts, ordered_stretches;

    /* Times are added up by activity, and settled wherever the stage changes or a span of the scope begins or ends. */
    uint64_t open_ticks[HISTORY_ACTIVITY + 1];
    uint64_t edge_ticks;
    struct span working;
    bool is_main, has_threads, is_working, is_selected;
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

static uint32_t find_sum(struct charger *self, uint32_t context, uint32_t pattern) {
    uint32_t index = map_get(&self->sums_by_key, pair_key(context, pattern));
    if (index == NONE) {
        must_succeed(
            map_put(&self->sums_by_key, pair_key(context, pattern), index = (uint32_t)self->result.sums.count));
        *MUST_ADD(&self->result.sums) = (struct wait_sum){0, context, pattern};
    }
    return index;
}

/* The segments of a call, which begins at the charger's present time. */
struct call_segments {
    const struct stretch *first, *end;
    uint64_t end_ticks;
};

HOT void charge_span(struct charger *self, struct call_segments call, uint32_t pattern, struct span span) {
    span = (struct span){span_clamp(self->window, span.from_ticks), span_clamp(self->window, span.to_ticks)};
    uint64_t from_ticks = self->now_ticks;
    uint64_t to_ticks = self->now_ticks;
    for (const struct stretch *stretch = call.first; stretch < call.end; stretch++) {
        if (!(stretch->flags & SEGMENT_OVERLAP)) {
            from_ticks = to_ticks;
            to_ticks += stretch->ticks;
        }
        uint64_t ticks = span_overlap(span, from_ticks, to_ticks);
        struct meaning *meaning = &self->meanings[stretch->context];
        if (ticks == 0)
            continue;
        if (meaning->last_sum == 0 || self->result.sums.items[meaning->last_sum - 1].pattern != pattern)
            meaning->last_sum = find_sum(self, meaning->context, pattern) + 1;
        self->result.sums.items[meaning->last_sum - 1].ticks += ticks;
    }
}

static void load_window(struct charger *self) {
    uint64_t calls_left = self->replay->tracks[self->track].call_count - self->call;
    memset(self->first_of_call, 0xFF, earlier(calls_left, WINDOW_CALLS) * sizeof *self->first_of_call);
    self->dependencies.count = 0;
    for (uint64_t key = dependency_key(self->track, self->call) >> LINKER_BITS;
         self->next_part < self->parts_end && self->next_part->key >> LINKER_BITS == key; self->next_part++) {
        struct reader reader = {.slice = self->next_part->slice};
        must_succeed(self->dependencies.count + reader.slice.count < NONE &&
                     VECTOR_RESERVE(&self->dependencies, reader.slice.count));
        for (const struct dependency *dependency; (dependency = READ_NEXT(&reader, struct dependency));) {
            __builtin_prefetch(dependency + ROWS_AHEAD);
            uint32_t *first = &self->first_of_call[dependency->call % WINDOW_CALLS];
            self->dependencies.items[self->dependencies.count] = (struct listed_dependency){*dependency, *first};
            *first = (uint32_t)self->dependencies.count++;
        }
        reader_close(&reader);
        stream_free(reader.slice.stream);
    }
}

static uint64_t thread_waits(const uint64_t *open) {
    return open[HISTORY_BARRIER_WAIT] + open[HISTORY_LOCK_WAIT] + open[HISTORY_THREAD_WAIT];
}

static uint64_t outside_mpi(const uint64_t *open) {
    return open[ACTIVITY_COMPUTE] + open[ACTIVITY_IDLE] + open[ACTIVITY_THREADS] + thread_waits(open);
}

static void settle(struct charger *self) {
    const uint64_t *open = self->open_ticks;
    uint64_t useful_ticks = outside_mpi(open);
    if (self->is_working && self->is_main) {
        self->times->elapsed_ticks +=
            useful_ticks + open[ACTIVITY_COMM] + open[ACTIVITY_MPI_OTHER] + open[HISTORY_MPI_WAIT];
        self->times->useful_ticks += useful_ticks;
    }
    if (self->is_working) {
        self->times->computing_ticks += open[ACTIVITY_COMPUTE];
        self->times->barrier_ticks += open[HISTORY_BARRIER_WAIT];
        self->times->runtime_ticks += open[ACTIVITY_THREADS] + open[HISTORY_LOCK_WAIT];
        self->compute_ticks += useful_ticks;
    }
    if (self->is_selected) {
        self->work_ticks += useful_ticks + open[ACTIVITY_COMM];
        self->mpi_wait_ticks += open[HISTORY_MPI_WAIT];
        self->thread_wait_ticks += thread_waits(open);
    }
    memset(self->open_ticks, 0, sizeof self->open_ticks);
}

/* For the time from then on. */
static void find_edge(struct charger *self, uint64_t ticks) {
    const struct scope *scope = &self->replay->scope;
    const uint64_t edges[] = {self->window.to_ticks, self->working.to_ticks, self->working.from_ticks,
                              self->window.from_ticks};
    self->edge_ticks = UINT64_MAX;
    for (size_t i = 0; i < LENGTH(edges); i++)
        self->edge_ticks = edges[i] > ticks ? edges[i] : self->edge_ticks;
    self->is_working = span_holds(self->working, ticks);
    self->is_selected = span_holds(self->window, ticks) && scope->ranks[rank_of_track(self->replay, self->track)] &&
                        scope_has_stage(scope, self->stage);
}

HOT void add_action(struct charger *self, uint64_t ticks, uint32_t kind, uint32_t stage) {
    *STREAM_ADD(self->history.streams[ACTIONS], struct action) = (struct action){ticks, .kind = kind, stage};
}

HOT void add_computing(struct charger *self, uint32_t kind) {
    uint64_t open_ticks = self->has_threads ? outside_mpi(self->open_ticks) : self->open_ticks[ACTIVITY_COMPUTE];
    uint64_t compute_ticks = self->compute_ticks + (self->is_working ? open_ticks : 0);
    add_action(self, compute_ticks - self->acted_ticks, kind, 0);
    self->acted_ticks = compute_ticks;
}

/* NONE ends the last stage. */
static void change_stage(struct charger *self, uint32_t stage) {
    uint64_t real_ticks = span_clamp(self->working, self->now_ticks);
    settle(self);
    add_computing(self, ACTION_COMPUTE);
    add_action(self, real_ticks, ACTION_STAGE, self->is_main ? self->stage : NONE);
    self->ordered_stretches |= (uint64_t)1 << self->next_cut;
    self->stage = stage;
    find_edge(self, self->now_ticks);
    if (stage == NONE || !(self->is_main || self->has_threads))
        return;
    uint32_t place = map_get(&self->stage_places, stage);
    if (place == NONE) {
        must_succeed(map_put(&self->stage_places, stage, place = (uint32_t)self->result.stages.count));
        *MUST_ADD(&self->result.stages) = (struct stage_times){.stage = stage};
    }
    self->times = &self->result.stages.items[place];
    self->times->instant_ticks -= self->is_main ? real_ticks : 0;
}

static void add_checkpoint(struct charger *self) {
    struct stream *rows = self->history.streams[CHECKPOINTS];
    *STREAM_ADD(rows, struct checkpoint_row) = (struct checkpoint_row){self->now_ticks, 0};
    for (const struct meaning *meaning = self->meanings; meaning < self->meanings + self->context_count; meaning++)
        *STREAM_ADD(rows, struct checkpoint_row) =
            (struct checkpoint_row){meaning->busy_ticks, meaning->tag >> SEGMENT_FLAG_BITS};
    self->next_checkpoint += checkpoint_segments(self->context_count);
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
        add_checkpoint(self);
}

static void add_segment_slowly(struct charger *self, struct meaning *meaning, uint64_t ticks, uint32_t wait) {
    uint32_t tag = tag_of(meaning, wait);
    uint64_t end_ticks = self->now_ticks + ticks;
    if (meaning->stage != self->stage)
        change_stage(self, meaning->stage);
    uint64_t at_ticks = self->now_ticks;
    for (; self->edge_ticks <= end_ticks && self->edge_ticks != UINT64_MAX; find_edge(self, at_ticks)) {
        self->open_ticks[tag & HISTORY_ACTIVITY] += self->edge_ticks - at_ticks;
        at_ticks = self->edge_ticks;
        settle(self);
    }
    self->open_ticks[tag & HISTORY_ACTIVITY] += end_ticks - at_ticks;
    if (ticks >> 32)
        put_segment(self, meaning, (struct segment){(uint32_t)(ticks >> 32), tag | SEGMENT_LONG}, ticks >> 32 << 32,
                    wait);
    put_segment(self, meaning, (struct segment){(uint32_t)ticks, tag}, (uint32_t)ticks, wait);
}

HOT void add_segment(struct charger *self, uint32_t context, uint64_t ticks, uint32_t wait) {
    struct meaning *meaning = &self->meanings[context];
    if (ticks == 0)
        return;
    if (__builtin_expect(meaning->stage != self->stage || self->now_ticks + ticks >= self->edge_ticks || ticks >> 32,
                         0)) {
        add_segment_slowly(self, meaning, ticks, wait);
        return;
    }
    self->open_ticks[tag_of(meaning, wait) & HISTORY_ACTIVITY] += ticks;
    put_segment(self, meaning, (struct segment){(uint32_t)ticks, tag_of(meaning, wait)}, ticks, wait);
}

/* A stage may begin with the call. */
HOT void enter_call(struct charger *self, uint32_t context, uint64_t ticks) {
    if (__builtin_expect(self->meanings[context].stage != self->stage, 0) && ticks > 0)
        change_stage(self, self->meanings[context].stage);
    add_computing(self, ACTION_CALL);
}

static void add_position(struct charger *self, uint64_t actions, uint32_t call, bool has_waited) {
    struct position position = {self->now_ticks, self->waited_ticks, .call = call, (uint32_t)self->context_count,
                                has_waited};
    for (int which = 0; which < OBSERVATIONS; which++)
        position.rows[which] = which == ACTIONS ? actions : self->history.streams[which]->count;
    *STREAM_ADD(self->history.streams[POSITIONS], struct position) = position;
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

static uint32_t kind_of_wait(const struct charger *self, struct call_segments call, uint32_t pattern) {
    if (activity_is_mpi(self->meanings[call.first->context].tag & HISTORY_ACTIVITY))
        return HISTORY_MPI_WAIT;
    if (pattern == PATTERN_THREAD_BARRIER || self->meanings[call.first->context].is_task_wait)
        return HISTORY_BARRIER_WAIT;
    return pattern == IDLE_PATTERN ? ACTIVITY_IDLE : pattern == PATTERN_LOCK ? HISTORY_LOCK_WAIT : HISTORY_THREAD_WAIT;
}

/* Before a call with those dependencies, and with that wait or NULL. */
static void end_polling(struct charger *self, uint32_t first, struct wait *wait) {
    const struct dependency *cause = NULL;
    for (uint32_t at = first; at != NONE; at = self->dependencies.items[at].next) {
        const struct dependency *each = &self->dependencies.items[at].dependency;
        if (each->pattern == PATTERN_POLLING && each->ticks > self->polling.begin_ticks &&
            (!cause || arrives_after(self->replay, each->ticks, each->culprit, cause->ticks, cause->culprit)))
            cause = each;
    }
    if (cause && wait)
        polling_join(&self->polling, wait);
    else
        polling_end(&self->polling, self->history.streams[WAITS], cause ? cause->ticks : self->polling.end_ticks,
                    cause && cause->culprit != self->track ? cause->culprit : NONE);
}

/* `pattern` is that of the wait's first part. */
HOT void write_wait(struct charger *self, struct call_segments call, uint32_t first, const struct dependency *latest,
                    uint32_t pattern, bool is_collective) {
    uint64_t begin_ticks = self->now_ticks;
    uint32_t kind = __builtin_expect(self->has_threads, 0) ? kind_of_wait(self, call, pattern) : HISTORY_MPI_WAIT;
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
                        latest->culprit == self->track ? NONE : latest->culprit,
                        (uint32_t)self->history.streams[COLLECTIVE_ENDS]->count,
                        self->meanings[call.first->context].callers};
    if (__builtin_expect(latest->pattern == PATTERN_POLLING, 0)) {
        polling_add(&self->polling, wait);
        return;
    }
    if (__builtin_expect(self->polling.ticks > 0, 0))
        end_polling(self, first, &wait);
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
    else if (__builtin_expect(self->polling.ticks > 0, 0) && first != NONE)
        end_polling(self, first, NULL);
    if (is_cut)
        add_position(self, actions, self->call + 1, latest != NULL);
    add_call_segments(self, call, begin_ticks, end_ticks, 0);
    if (collective)
        *STREAM_ADD(streams[COLLECTIVE_ENDS], struct collective_end) =
            (struct collective_end){end_ticks, self->waited_ticks, collective->sequence, collective->ordinal};
}

/* Each pattern gets what its wait adds to those before it, so a late sender takes precedence over a late receiver. */
HOT void take_call(struct charger *self, struct call_segments call, uint32_t first, bool writes) {
    uint64_t end_ticks = call.end_ticks;
    uint64_t until_ticks[NO_PATTERN];
    unsigned patterns_seen = 0;
    const struct dependency *latest = NULL;
    for (uint32_t at = first; at != NONE; at = self->dependencies.items[at].next) {
        const struct dependency *dependency = &self->dependencies.items[at].dependency;
        uint64_t ticks = earlier(dependency->ticks, end_ticks);
        if (ticks <= self->now_ticks || dependency->pattern == NO_PATTERN)
            continue;
        if (!(patterns_seen >> dependency->pattern & 1) || ticks > until_ticks[dependency->pattern])
            until_ticks[dependency->pattern] = ticks;
        patterns_seen |= 1U << dependency->pattern;
        if (!latest ||
            arrives_after(self->replay, dependency->ticks, dependency->culprit, latest->ticks, latest->culprit))
            latest = dependency;
    }
    uint32_t first_pattern = (uint32_t)__builtin_ctz(patterns_seen | 1U << NO_PATTERN);
    if (__builtin_expect(patterns_seen >> WORK_PATTERN, 0)) {
        first_pattern = WORK_PATTERN;
        until_ticks[PATTERN_THREAD_WAIT] = until_ticks[WORK_PATTERN];
        patterns_seen = (patterns_seen & ~(1U << WORK_PATTERN)) | 1U << PATTERN_THREAD_WAIT;
    }
    for (uint64_t from_ticks = self->now_ticks; patterns_seen != 0; patterns_seen &= patterns_seen - 1) {
        uint32_t pattern = (uint32_t)__builtin_ctz(patterns_seen);
        if (until_ticks[pattern] > from_ticks)
            charge_span(self, call, pattern, (struct span){from_ticks, until_ticks[pattern]});
        from_ticks = later(from_ticks, until_ticks[pattern]);
    }
    if (writes)
        write_call(self, call, first, latest, first_pattern);
    self->now_ticks = end_ticks;
}

HOT bool next_stretch(struct reader *segments, struct stretch *stretch) {
    bool has_more;
    while ((has_more = segment_read(segments, stretch)) && (stretch->flags & SEGMENT_COUNT)) {
    }
    return has_more;
}

static bool goes_on_in_call(const struct charger *self, uint32_t context, uint32_t flags) {
    return !(flags & SEGMENT_STARTS_CALL) &&
           ((flags & SEGMENT_OVERLAP) || (self->meanings[context].tag & HISTORY_ACTIVITY));
}

/* Most segments are short, and are a whole call or outside all calls. This takes those of the reader's block, as
 * take_any would. */
HOT void take_plain(struct charger *self, struct reader *segments, bool writes) {
    const struct segment *first = READ_AT(segments, struct segment, segments->next);
    const struct segment *last =
        first + (earlier(segments->first + segments->count, segments->slice.count) - segments->next - 1);
    const struct segment *segment = first;
    for (; segment < last && (uint8_t)segment->tag <= SEGMENT_STARTS_CALL && segment->ticks > 0; segment++) {
        const struct stretch own = {segment->ticks, segment->tag >> SEGMENT_FLAG_BITS, 0};
        if (segment->tag & SEGMENT_STARTS_CALL) {
            if (self->call % WINDOW_CALLS == 0)
                break;
            uint32_t dependencies = self->first_of_call[self->call % WINDOW_CALLS];
            if (dependencies != NONE) {
                if (goes_on_in_call(self, segment[1].tag >> SEGMENT_FLAG_BITS, segment[1].tag) ||
                    (segment[1].tag & SEGMENT_COUNT))
                    break;
                take_call(self, (struct call_segments){&own, &own + 1, self->now_ticks + own.ticks}, dependencies,
                          writes);
                self->call++;
                continue;
            }
            if (writes)
                enter_call(self, own.context, own.ticks);
            self->call++;
        }
        if (writes)
            add_segment(self, own.context, own.ticks, 0);
        else
            self->now_ticks += own.ticks;
    }
    segments->next += (size_t)(segment - first);
}

/* Takes the next segment, or all of a call. */
static void take_any(struct charger *self, struct reader *segments, bool writes) {
    struct stretch next;
    if (!next_stretch(segments, &next))
        return;
    if (!(next.flags & SEGMENT_STARTS_CALL)) {
        if (writes)
            add_segment(self, next.context, next.ticks, 0);
        else
            self->now_ticks += next.ticks;
        return;
    }
    if (self->call % WINDOW_CALLS == 0)
        load_window(self);
    uint64_t end_ticks = self->now_ticks;
    uint64_t after_call = 0;
    self->stretches.count = 0;
    do {
        *MUST_ADD(&self->stretches) = next;
        end_ticks += next.ticks;
        after_call = segments->next;
    } while (next_stretch(segments, &next) && goes_on_in_call(self, next.context, next.flags));
    segments->next = after_call;
    take_call(self,
              (struct call_segments){self->stretches.items, self->stretches.items + self->stretches.count, end_ticks},
              self->first_of_call[self->call % WINDOW_CALLS], writes);
    self->call++;
}

static void walk_segments(struct charger *self, bool writes) {
    struct reader segments = {.slice = stream_finish(self->replay->data[self->track].segments)};
    while (reader_has_more(&segments)) {
        if (writes)
            take_plain(self, &segments, true);
        else
            take_plain(self, &segments, false);
        take_any(self, &segments, writes);
    }
    reader_close(&segments);
}

/* Its creator was all that could go on before it began. A worker of the main thread's team was idle until then. */
static void add_start(struct charger *self) {
    const struct replay *replay = self->replay;
    const struct track_facts *facts = &replay->tracks[self->track];
    uint32_t rank = rank_of_track(replay, self->track);
    uint32_t main = main_track_of(replay, rank);
    uint32_t creator = facts->creator != NONE && replay->tracks[facts->creator].has_records ? facts->creator : main;
    bool was_idle = facts->is_worker && main != NONE && creator == main &&
                    ++self->early_workers < replay->ranks[rank].working_threads;
    *STREAM_ADD(self->history.streams[WAITS], struct wait) = (struct wait){
        was_idle ? earlier(replay->tracks[main].working.from_ticks, self->now_ticks) : self->now_ticks, self->now_ticks,
        .is_idle = true, .lacks_work = true, .culprit = creator == self->track ? NONE : creator};
}

static void begin_history(struct charger *self) {
    static const size_t row_bytes[] = {sizeof(struct segment), sizeof(struct checkpoint_row),
                                       sizeof(struct wait),    sizeof(struct collective_end),
                                       sizeof(struct action),  sizeof(struct history_observation),
                                       sizeof(struct position)};
    for (int which = 0; which < HISTORY_STREAM_COUNT; which++)
        self->history.streams[which] = stream_new(&self->replay->store, row_bytes[which]);
    self->next_checkpoint = checkpoint_segments(self->context_count);
    self->waited_ticks = self->compute_ticks = self->acted_ticks = 0;
    self->work_ticks = self->mpi_wait_ticks = self->thread_wait_ticks = 0;
    self->next_cut = 0;
    self->working = working_span(self->replay, self->track);
    self->stage = NONE;
    self->times = &self->unused_times;
    find_edge(self, self->now_ticks);
    add_position(self, 0, 0, false);
    if (self->has_threads && !self->is_main)
        add_start(self);
}

/* A wait lies at the start of its call, and a probe there stands for the rest. */
static void add_observations(struct charger *self) {
    const struct code *code = self->replay->vocabulary->code;
    struct observations all = {code, .rows.slice = stream_finish(self->replay->data[self->track].observations)};
    struct reader waits = {.slice = stream_finish(self->history.streams[WAITS])};
    for (struct observation each; observations_next(&all, &each);) {
        struct span span = each.span;
        while (reader_has_more(&waits) && READ_AT(&waits, struct wait, waits.next)->end_ticks <= span.from_ticks)
            waits.next++;
        const struct wait *wait =
            each.is_in_call && reader_has_more(&waits) ? READ_AT(&waits, struct wait, waits.next) : NULL;
        uint64_t ticks = span.to_ticks - span.from_ticks;
        uint64_t waited_ticks = wait ? span_overlap(span, wait->begin_ticks, wait->end_ticks) : 0;
        uint32_t tag = self->meanings[each.context].tag;
        bool is_sample = each.place != NONE;
        if (is_sample || waited_ticks < ticks)
            *STREAM_ADD(self->history.streams[OBSERVATIONS], struct history_observation) = (struct history_observation){
                is_sample ? span.from_ticks : span.to_ticks - 1,
                (float)each.weight_ticks * (is_sample ? 1 : (float)(ticks - waited_ticks) / (float)ticks),
                tag >> SEGMENT_FLAG_BITS,
                each.frame,
                is_sample ? code_user(code, code->contexts[each.place].frame) : NONE,
                is_sample,
                each.weight_ticks == ticks,
                (tag & HISTORY_IN_STAGE) != 0};
    }
    reader_close(&waits);
    observations_close(&all);
}

/* A track that lacks a cut is of no concern to the later pieces, unless it is linked. */
static void end_history(struct charger *self) {
    uint32_t cut_count = self->waiting->linking->cut_count;
    bool is_linked = track_is_linked(&self->replay->tracks[self->track]);
    if (self->polling.ticks > 0)
        end_polling(self, NONE, NULL);
    change_stage(self, NONE);
    if (self->is_main) {
        add_action(self, 0, ACTION_END, 0);
        self->result.main_work_ticks = self->work_ticks;
        self->result.main_wait_ticks = self->mpi_wait_ticks;
    }
    for (; self->next_cut <= cut_count; self->next_cut++) {
        self->spoilt_cuts |= (uint64_t)(is_linked && self->next_cut < cut_count) << self->next_cut;
        add_position(self, self->history.streams[ACTIONS]->count, self->call, false);
    }
    add_observations(self);
    for (int which = 0; which < HISTORY_STREAM_COUNT; which++)
        stream_finish(self->history.streams[which]);
    self->waiting->histories[self->track] = self->history;
    self->history = (struct history){0};
}

/* What each of the rank's contexts means. */
static struct meaning *find_meanings(const struct waiting *waiting, size_t rank, size_t *count) {
    struct context_facts *contexts = replay_context_facts(waiting->replay, rank, count);
    struct meaning *meanings = must_allocate(*count, sizeof *meanings);
    for (uint32_t i = 0; i < *count; i++) {
        const struct context_facts *context = &contexts[i];
        bool has_path = waiting->paths && context->parent != NONE && context->sort != CONTEXT_OVERLAP;
        uint32_t path =
            has_path ? path_of_child(waiting, meanings[context->parent].tag >> SEGMENT_FLAG_BITS, context->region) : 0;
        bool is_in_stage = scope_has_stage(&waiting->replay->scope, context->current_stage);
        meanings[i] = (struct meaning){
            i, path << SEGMENT_FLAG_BITS | context->activity | is_in_stage * HISTORY_IN_STAGE,
            .stage = context->current_stage, context->callers,
            .is_task_wait = context->parent != NONE && context->sort != CONTEXT_OVERLAP &&
                            waiting->replay->vocabulary->regions[context->region].role == CALL_TASK_WAIT};
    }
    free(contexts);
    return meanings;
}

static void charge_track(struct charger *self, const struct meaning *of_rank, size_t count) {
    struct replay *replay = self->replay;
    struct track_facts *facts = &replay->tracks[self->track];
    struct track_data *data = &replay->data[self->track];
    uint32_t *numbers = replay_context_numbers(replay, self->track);
    self->context_count = numbers ? data->numbers->count : count;
    self->meanings = must_allocate(self->context_count, sizeof *self->meanings);
    for (size_t i = 0; i < self->context_count; i++)
        self->meanings[i] = of_rank[numbers ? numbers[i] : i];
    free(numbers);
    facts->path = of_rank[facts->context].tag >> SEGMENT_FLAG_BITS;
    self->now_ticks = facts->first_ticks;
    self->call = 0;
    self->has_threads = facts->has_thread_events;
    bool writes = self->waiting->paths && (self->is_main || track_is_linked(facts) || self->waiting->draws);
    if (writes)
        begin_history(self);
    if (writes || facts->call_count > 0)
        walk_segments(self, writes);
    if (writes)
        end_history(self);
    free(self->meanings);
    stream_free(data->segments);
    stream_free(data->observations);
    data->segments = data->observations = NULL;
}

bool charge_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct waiting *waiting = shared;
    struct replay *replay = waiting->replay;
    struct parts parts = linking_take_rank(waiting->linking, (uint32_t)rank);
    struct charger *self = must(malloc(sizeof *self));
    memset(self, 0, offsetof(struct charger, first_of_call));
    self->waiting = waiting;
    self->replay = replay;
    self->window = replay->scope.windows[rank];
    self->result.working_threads = replay->ranks[rank].working_threads;
    self->next_part = parts.list.items;
    self->parts_end = parts.list.items + parts.list.count;
    size_t count = 0;
    struct meaning *meanings = find_meanings(waiting, rank, &count);
    struct share tracks = tracks_of_rank(replay, rank);
    for (self->track = (uint32_t)tracks.first; self->track < tracks.end; self->track++) {
        self->is_main = self->track == tracks.first;
        if (replay->tracks[self->track].has_records)
            charge_track(self, meanings, count);
    }
    for (; self->next_part < self->parts_end; self->next_part++) {
        struct reader reader = {.slice = self->next_part->slice};
        for (const struct wait_sum *sum; (sum = READ_NEXT(&reader, struct wait_sum));) {
            uint32_t index = find_sum(self, sum->context, sum->pattern);
            self->result.sums.items[index].ticks += sum->ticks;
        }
        reader_close(&reader);
        stream_free(reader.slice.stream);
    }
    __atomic_or_fetch(&waiting->linking->spoilt_cuts, self->spoilt_cuts, __ATOMIC_RELAXED);
    __atomic_or_fetch(&waiting->ordered_stretches, self->ordered_stretches, __ATOMIC_RELAXED);
    struct stream *out = stream_new(&replay->store, sizeof(uint64_t));
    WRITE_VECTOR(out, self->result.sums);
    WRITE_VECTOR(out, self->result.stages);
    WRITE_VALUE(out, self->result.main_work_ticks);
    WRITE_VALUE(out, self->result.main_wait_ticks);
    WRITE_VALUE(out, self->result.workless_ticks);
    WRITE_VALUE(out, self->result.working_threads);
    partitions_add(&waiting->results, rank, 0, stream_finish(out));
    map_free(&self->sums_by_key);
    map_free(&self->stage_places);
    void *all[] = {
        parts.list.items,         meanings, self->result.sums.items, self->result.stages.items, self->stretches.items,
        self->dependencies.items, self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return true;
}

struct rank_waits rank_waits_read(struct slice slice) {
    struct rank_waits result = {0};
    struct reader in = {.slice = slice};
    if (slice.count == 0)
        return result;
    READ_VECTOR(&in, result.sums);
    READ_VECTOR(&in, result.stages);
    READ_VALUE(&in, result.main_work_ticks);
    READ_VALUE(&in, result.main_wait_ticks);
    READ_VALUE(&in, result.workless_ticks);
    READ_VALUE(&in, result.working_threads);
    reader_close(&in);
    return result;
}
