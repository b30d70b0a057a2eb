/* Goes through a track's segments and dependencies together. A call waited as long as the longest of its waits, not as
 * long as their sum. That time is charged to its contexts. Where waits are explained, it is marked in the history; for
 * a prediction, the script is written instead. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/history.h"
#include "formats/base/must.h"

enum writing { WRITES_NOTHING, WRITES_HISTORY, WRITES_SCRIPT };

static uint32_t find_sum(struct charger *self, uint32_t context, uint32_t pattern) {
    uint32_t index = map_get(&self->sums_by_key, pair_key(context, pattern));
    if (index == NONE) {
        must_succeed(
            map_put(&self->sums_by_key, pair_key(context, pattern), index = (uint32_t)self->result.sums.count));
        *MUST_ADD(&self->result.sums) = (struct wait_sum){0, context, pattern};
    }
    return index;
}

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
        uint32_t *last = &meaning->last_sums[pattern != PATTERN_LATE_SENDER];
        if (*last == 0 || self->result.sums.items[*last - 1].pattern != pattern)
            *last = find_sum(self, meaning->context, pattern) + 1;
        self->result.sums.items[*last - 1].ticks += ticks;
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

/* Each pattern gets what its wait adds to those before it, so a late sender takes precedence over a late receiver. */
HOT void take_call(struct charger *self, struct call_segments call, uint32_t first, enum writing writes) {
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
    if (writes == WRITES_HISTORY)
        write_call(self, call, first, latest, first_pattern);
    if (writes == WRITES_SCRIPT)
        writer_add_call(self->writer, call.first, call.end, self->dependencies.items, first);
    self->now_ticks = end_ticks;
}

/* Of a call without dependencies if it `enters`, or else outside all calls. */
HOT void take_segment(struct charger *self, struct stretch own, bool enters, enum writing writes) {
    if (writes == WRITES_HISTORY && enters)
        enter_call(self, own.context, own.ticks);
    if (writes == WRITES_HISTORY)
        add_segment(self, own.context, own.ticks, 0);
    else
        self->now_ticks += own.ticks;
    if (writes == WRITES_SCRIPT)
        writer_add_segment(self->writer, own.context, own.ticks, enters);
}

HOT bool next_stretch(struct reader *segments, struct stretch *stretch) {
    bool has_more;
    while ((has_more = segment_read(segments, stretch)) && (stretch->flags & SEGMENT_COUNT)) {
    }
    return has_more;
}

static bool goes_on_in_call(const struct charger *self, uint32_t context, uint32_t flags) {
    return !(flags & SEGMENT_STARTS_CALL) &&
           ((flags & SEGMENT_OVERLAP) || activity_may_wait(self->meanings[context].tag & HISTORY_ACTIVITY));
}

/* Most segments are short, and are a whole call or outside all calls. This takes those of the reader's block, as
 * take_any would. */
HOT void take_plain(struct charger *self, struct reader *segments, enum writing writes) {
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
            if (writes == WRITES_HISTORY && __builtin_expect(self->polling.ticks > 0, 0))
                break;
            self->call++;
        }
        take_segment(self, own, segment->tag & SEGMENT_STARTS_CALL, writes);
    }
    segments->next += (size_t)(segment - first);
}

/* Takes the next segment, or all of a call. */
static void take_any(struct charger *self, struct reader *segments, enum writing writes) {
    struct stretch next;
    if (!next_stretch(segments, &next))
        return;
    if (!(next.flags & SEGMENT_STARTS_CALL)) {
        take_segment(self, next, false, writes);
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

static void walk_segments(struct charger *self, enum writing writes) {
    struct reader segments = {.slice = stream_finish(self->replay->data[self->track].segments)};
    while (reader_has_more(&segments)) {
        if (writes == WRITES_HISTORY)
            take_plain(self, &segments, WRITES_HISTORY);
        else if (writes == WRITES_SCRIPT)
            take_plain(self, &segments, WRITES_SCRIPT);
        else
            take_plain(self, &segments, WRITES_NOTHING);
        take_any(self, &segments, writes);
    }
    reader_close(&segments);
}

/* What each of the rank's contexts means. */
static struct meaning *find_meanings(const struct waiting *waiting, size_t rank, size_t *count) {
    struct context_facts *contexts = replay_context_facts(waiting->replay, rank, count);
    struct meaning *meanings = must_allocate(*count, sizeof *meanings);
    for (uint32_t i = 0; i < *count; i++) {
        const struct context_facts *context = &contexts[i];
        bool has_path = waiting->paths && context->parent != NONE && context->sort != CONTEXT_OVERLAP;
        uint32_t path =
            has_path ? path_of_child(waiting, meanings[context->parent].tag >> SEGMENT_FLAG_BITS, context) : 0;
        bool is_in_stage = scope_has_stage(&waiting->replay->scope, context->current_stage);
        meanings[i] = (struct meaning){i,
                                       path << SEGMENT_FLAG_BITS | context->activity | is_in_stage * HISTORY_IN_STAGE,
                                       .stage = context->current_stage,
                                       context->callers,
                                       context->region,
                                       .is_task_wait = context->parent != NONE && context->sort != CONTEXT_OVERLAP &&
                                                       waiting->replay->vocabulary->regions[context->region].role ==
                                                           CALL_TASK_WAIT};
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
    self->only_computes = !facts->has_thread_events;
    for (size_t i = 0; i < self->context_count; i++) {
        self->meanings[i] = of_rank[numbers ? numbers[i] : i];
        self->only_computes &= !activity_is_io(self->meanings[i].tag & HISTORY_ACTIVITY);
    }
    if (self->writer)
        writer_begin_track(self->writer, self->track, numbers, self->context_count);
    free(numbers);
    facts->path = of_rank[facts->context].tag >> SEGMENT_FLAG_BITS;
    self->now_ticks = facts->first_ticks;
    self->call = 0;
    self->has_threads = facts->has_thread_events;
    bool has_history = self->waiting->paths && (self->is_main || track_is_linked(facts) || self->waiting->draws);
    enum writing writes = self->writer ? WRITES_SCRIPT : has_history ? WRITES_HISTORY : WRITES_NOTHING;
    if (writes == WRITES_HISTORY)
        history_begin(self);
    if (writes != WRITES_NOTHING || facts->call_count > 0)
        walk_segments(self, writes);
    if (writes == WRITES_HISTORY)
        history_end(self);
    if (writes == WRITES_SCRIPT)
        writer_end_track(self->writer);
    free(self->meanings);
    stream_free(data->segments);
    stream_free(data->observations);
    data->segments = data->observations = NULL;
}

static struct script_writer *begin_scripts(struct waiting *waiting, size_t rank, const struct meaning *meanings,
                                           size_t count) {
    uint32_t *paths = must_allocate(count, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i] = meanings[i].tag >> SEGMENT_FLAG_BITS;
    struct script_writer *writer = writer_begin_rank(&waiting->scripts, (uint32_t)rank, paths);
    free(paths);
    return writer;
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
    self->writer = replay->needs.scripts ? begin_scripts(waiting, rank, meanings, count) : NULL;
    struct share tracks = tracks_of_rank(replay, rank);
    for (self->track = (uint32_t)tracks.first; self->track < tracks.end; self->track++) {
        self->is_main = self->track == tracks.first;
        if (replay->tracks[self->track].has_records)
            charge_track(self, meanings, count);
    }
    if (self->writer)
        writer_end_rank(self->writer);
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
