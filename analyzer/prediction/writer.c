/* Turns a track's segments, dependencies and marks into the rows of its script. */
#include "analyzer/prediction/writer.h"

#include <stdlib.h>

#include "analyzer/prediction/classes.h"
#include "formats/base/must.h"

/* A loop that is in its polls for one part in so many does nothing but wait. */
enum { SPINNING_PARTS = 4 };

/* A context of the rank. */
struct rank_context {
    struct call_site site;
    uint32_t region_path; /* of the outermost parallel region that it is in, or NONE */
    uint32_t file_key, region;
    uint8_t activity;
    bool is_in_stage, is_critical, is_barrier, ends_region;
};

/* A context of the track, with the classes that it had last. */
struct track_context {
    const struct rank_context *meaning;
    uint64_t own_key, before_key; /* 0 for none */
    uint32_t own_class;           /* of compute, the head */
    uint32_t before_class;        /* of the compute that it followed */
};

/* Compute whose class is not known until the next context is. */
struct open_compute {
    uint64_t ticks;
    uint32_t head, context;
};

/* Waits without needs, which become a part of the wait that ends them. */
struct open_waits {
    uint64_t begin_ticks, ticks;
    uint32_t region;
};

struct script_writer {
    struct scripts *scripts;
    struct replay *replay;
    uint32_t rank;
    struct span window;
    struct rank_context *meanings;
    /* What the main thread leaves for the others: the times of collectives over all ranks, and for each of its gives
     * the context that ended the next parallel region. */
    struct stream *stretch_ends, *origins;

    /* Of the track at hand. */
    uint32_t track;
    bool is_main, has_threads;
    struct track_context *track_contexts;
    struct stream *rows;
    struct classes classes;
    struct map classes_by_key;
    uint64_t now_ticks, edge_ticks; /* at the latter, something other than a segment is due */
    uint32_t enters;                /* ROW_ENTERS, if the next row is the first of a call */
    uint32_t call_count, give_count;
    uint32_t flags, origin; /* of the time from now on. The origin is a context of the rank plus 1, or 0 */
    bool works_alone, is_in_region, has_taken_lock;
    struct open_compute compute;
    struct open_waits polls, idleness;
    struct reader marks, main_stretch_ends, main_origins;
};

HOT void put_row(struct script_writer *self, uint32_t kind, uint32_t id, uint32_t value) {
    *STREAM_ADD(self->rows, struct row_of_script) =
        (struct row_of_script){{value}, id << ROW_ID_SHIFT | kind | self->enters};
    self->enters = 0;
}

HOT void put_ticks(struct script_writer *self, uint32_t kind, uint32_t id, uint64_t ticks) {
    if (__builtin_expect(ticks >> 32, 0))
        put_row(self, kind | ROW_LONG, id, (uint32_t)(ticks >> 32));
    put_row(self, kind, id, (uint32_t)ticks);
}

static void put_real(struct script_writer *self, uint32_t kind, uint32_t id, double real) {
    put_row(self, kind, id, (struct row_of_script){.real = (float)real}.value);
}

HOT void put_work(struct script_writer *self, uint32_t work_class, uint64_t ticks) {
    self->classes.list.items[work_class].ticks += ticks;
    put_ticks(self, ROW_WORK, work_class, ticks);
}

static uint32_t find_class(struct script_writer *self, const struct rank_context *meaning, uint64_t key) {
    uint32_t number = map_get(&self->classes_by_key, key | (uint64_t)(meaning - self->meanings) << 40);
    if (number != NONE)
        return number;
    const struct rank_context *origin =
        self->origin && meaning->region_path != NONE ? &self->meanings[self->origin - 1] : NULL;
    uint8_t flags = (uint8_t)(key >> 8 & (WORK_IS_SERIAL | WORK_HOLDS_LOCK | WORK_IS_SELECTED));
    flags &= meaning->region_path == NONE ? 0xFF : ~WORK_IS_SERIAL;
    flags &= meaning->is_in_stage ? 0xFF : ~WORK_IS_SELECTED;
    flags |= meaning->is_critical ? WORK_HOLDS_LOCK : 0;
    number = classes_add(&self->classes,
                         (struct work_class){.site = meaning->site,
                                             origin ? (struct call_site){origin->region_path, origin->site.frame}
                                                    : (struct call_site){ROOT_PATH, NONE},
                                             meaning->file_key,
                                             .kind = (uint8_t)key - 1,
                                             flags});
    must_succeed(map_put(&self->classes_by_key, key | (uint64_t)(meaning - self->meanings) << 40, number));
    return number;
}

/* As things stand now. */
HOT uint32_t class_of(struct script_writer *self, struct track_context *own, uint32_t kind) {
    uint64_t key = (uint64_t)self->origin << 16 | self->flags << 8 | (kind + 1);
    if (__builtin_expect(own->own_key != key, 0)) {
        own->own_class = find_class(self, own->meaning, key);
        own->own_key = key;
    }
    return own->own_class;
}

/* It has ended now, and that context follows. */
HOT void close_compute(struct script_writer *self, struct track_context *next) {
    if (self->compute.ticks == 0)
        return;
    uint32_t bin = classes_length_bin(&self->classes, self->compute.ticks);
    uint64_t key = pair_key(self->compute.head + 1, bin);
    if (__builtin_expect(next->before_key != key, 0)) {
        next->before_class =
            classes_find(&self->classes, self->compute.head, (uint32_t)(next - self->track_contexts), bin);
        next->before_key = key;
    }
    if (__builtin_expect(self->classes.next.span.to_ticks <= self->now_ticks, 0))
        classes_observe(&self->classes, next->before_class, self->compute.context, self->now_ticks);
    put_work(self, next->before_class, self->compute.ticks);
    self->compute.ticks = 0;
}

static const struct thread_mark *next_mark(struct script_writer *self) {
    return reader_has_more(&self->marks) ? READ_AT(&self->marks, struct thread_mark, self->marks.next) : NULL;
}

static void find_edge(struct script_writer *self) {
    const struct thread_mark *mark = next_mark(self);
    bool is_selected = span_holds(self->window, self->now_ticks) && self->replay->scope.ranks[self->rank];
    self->edge_ticks = self->now_ticks < self->window.from_ticks ? self->window.from_ticks
                       : self->now_ticks < self->window.to_ticks ? self->window.to_ticks
                                                                 : UINT64_MAX;
    self->edge_ticks = mark ? earlier(self->edge_ticks, mark->ticks) : self->edge_ticks;
    self->flags = (is_selected ? WORK_IS_SELECTED : 0) | (self->works_alone ? WORK_IS_SERIAL : 0);
}

/* Those before that time, and those at it that come before the next call. */
static void take_marks(struct script_writer *self, uint64_t until_ticks) {
    for (const struct thread_mark *mark;
         (mark = next_mark(self)) &&
         (mark->ticks < until_ticks || (mark->ticks == until_ticks && mark->calls <= self->call_count));
         self->marks.next++) {
        if (mark->kind <= MARK_CREATES) {
            put_row(self, ROW_GIVE, 0, 0);
            self->give_count++;
        }
        if (mark->kind == MARK_CREATES && !self->is_in_region)
            put_row(self, ROW_STRETCH_END, 0, 0);
        else if (mark->kind == MARK_ENDS_SHARE)
            put_row(self, ROW_SHARE_END, SHARED_IF_ANY, mark->ordinal);
        else if (mark->kind >= MARK_WORKS_ALONE)
            self->works_alone = mark->kind == MARK_WORKS_ALONE && self->replay->ranks[self->rank].working_threads > 1;
    }
    find_edge(self);
}

/* What a thread does before a parallel region is no part of its share there. Threads other than the main one go by that
 * one's collectives. */
static void begin_part_of_thread(struct script_writer *self, const struct rank_context *meaning) {
    struct reader *ends = &self->main_stretch_ends;
    uint64_t passed = ends->next;
    while (reader_has_more(ends) && ends->next - passed < MAX_ROW_ID &&
           *READ_AT(ends, uint64_t, ends->next) <= self->now_ticks)
        ends->next++;
    if (ends->next > passed || (meaning->region_path != NONE && !self->is_in_region))
        put_row(self, ROW_STRETCH_END, (uint32_t)(ends->next - passed), 0);
    self->is_in_region = meaning->region_path != NONE;
}

HOT void add_work(struct script_writer *self, struct track_context *own, uint32_t kind, uint64_t ticks) {
    if (kind == ACTIVITY_COMPUTE)
        self->compute = (struct open_compute){ticks, class_of(self, own, kind), (uint32_t)(own - self->track_contexts)};
    else
        put_work(self, class_of(self, own, kind), ticks);
    self->now_ticks += ticks;
}

/* Compute from getting a lock to releasing it is known to hold it. */
static void add_work_slowly(struct script_writer *self, struct track_context *own, uint32_t kind, uint64_t ticks) {
    uint64_t end_ticks = self->now_ticks + ticks;
    if (ticks > 0 && kind <= ACTIVITY_MPI_IO)
        begin_part_of_thread(self, own->meaning);
    while (self->now_ticks < end_ticks) {
        close_compute(self, own);
        take_marks(self, self->now_ticks);
        const struct thread_mark *mark = next_mark(self);
        uint64_t until_ticks = self->edge_ticks > self->now_ticks ? earlier(self->edge_ticks, end_ticks) : end_ticks;
        if (kind == ACTIVITY_COMPUTE && self->has_taken_lock && mark && mark->kind == MARK_RELEASES &&
            mark->ticks == until_ticks)
            self->flags |= WORK_HOLDS_LOCK;
        self->has_taken_lock &= kind != ACTIVITY_COMPUTE;
        add_work(self, own, kind, until_ticks - self->now_ticks);
    }
    find_edge(self);
}

HOT void add_time(struct script_writer *self, struct track_context *own, uint32_t kind, uint64_t ticks) {
    if (__builtin_expect(self->has_threads || self->now_ticks + ticks >= self->edge_ticks, 0))
        add_work_slowly(self, own, kind, ticks);
    else if (ticks > 0)
        add_work(self, own, kind, ticks);
}

/* Before the first row of a call. */
HOT void enter_call(struct script_writer *self) {
    if (__builtin_expect(self->enters, 0))
        put_row(self, ROW_WAIT, 0, 0);
    self->enters = ROW_ENTERS;
}

static void begin_call_of_thread(struct script_writer *self, const struct rank_context *meaning,
                                 uint64_t wait_end_ticks, const struct dependency *barrier) {
    if (meaning->is_barrier)
        put_row(self, ROW_SHARE_END, barrier ? SHARED_AT_BARRIER : SHARED_IN_FOLDS, barrier ? barrier->ordinal : 0);
    take_marks(self, self->now_ticks);
    self->call_count++;
    if (wait_end_ticks > self->now_ticks)
        take_marks(self, wait_end_ticks - 1);
    while (self->is_main && meaning->ends_region && self->origins->count < self->give_count)
        *STREAM_ADD(self->origins, uint32_t) = (uint32_t)(meaning - self->meanings) + 1;
}

void writer_add_segment(struct script_writer *self, uint32_t context, uint64_t ticks, bool enters) {
    struct track_context *own = &self->track_contexts[context];
    close_compute(self, own);
    if (enters && self->has_threads)
        begin_call_of_thread(self, own->meaning, self->now_ticks, NULL);
    if (enters)
        enter_call(self);
    add_time(self, own, own->meaning->activity, ticks);
}

static bool is_over_all_ranks(const struct script_writer *self, uint32_t sequence) {
    const struct definitions *definitions = self->replay->definitions;
    if (sequence >= 2 * definitions->communicators.count)
        return sequence >= finalize_sequence(definitions, 0) && sequence < thread_sequence(self->replay, 0) &&
               self->replay->mpi_jobs.count == 1;
    const struct communicator *communicator = &definitions->communicators.items[sequence / 2];
    return communicator->group != NONE && communicator->second_group == NONE &&
           definitions->groups.items[communicator->group].size == self->scripts->ranks.end - self->scripts->ranks.first;
}

/* What the dependencies of a call come to. Times are cut to the call. */
struct verdict {
    const struct dependency *latest;     /* of those with needs that held it, or NULL */
    uint64_t needed_ticks, waited_ticks; /* until which that one did, and any */
    uint32_t pattern;                    /* of the longest wait */
    const struct dependency *collective, *ends_polls;
    uint32_t stretch_count; /* of the collectives over all ranks that it is or completes */
    bool is_poll, has_lock;
};

/* Of those that do not block, only the ones in which each rank needs all leave a dependency on each. */
HOT bool ends_stretch(const struct script_writer *self, const struct dependency *dependency) {
    uint32_t sequence =
        dependency->sequence == NONE && (dependency->pattern == PATTERN_BARRIER || dependency->pattern == PATTERN_NXN)
            ? dependency->pending_sequence
            : dependency->sequence;
    return sequence != NONE && self->is_main && is_over_all_ranks(self, sequence);
}

HOT struct verdict judge(const struct script_writer *self, uint64_t end_ticks, const struct listed_dependency *all,
                         uint32_t first) {
    struct verdict verdict = {.needed_ticks = self->now_ticks, self->now_ticks};
    for (uint32_t at = first; at != NONE; at = all[at].next) {
        const struct dependency *each = &all[at].dependency;
        uint64_t ticks = each->pattern == NO_PATTERN ? 0 : earlier(each->ticks, end_ticks);
        verdict.collective = each->sequence != NONE ? each : verdict.collective;
        verdict.stretch_count += ends_stretch(self, each);
        verdict.has_lock |= each->pattern == PATTERN_LOCK;
        if (__builtin_expect(each->pattern == PATTERN_POLLING, 0)) {
            verdict.is_poll |= each->culprit == NONE;
            if (each->culprit != NONE && (!verdict.ends_polls || each->ticks > verdict.ends_polls->ticks))
                verdict.ends_polls = each;
        }
        if (ticks > verdict.waited_ticks) {
            verdict.waited_ticks = ticks;
            verdict.pattern = each->pattern;
        }
        if (each->need.track != NONE && ticks > self->now_ticks &&
            (!verdict.latest ||
             arrives_after(self->replay, each->ticks, each->culprit, verdict.latest->ticks, verdict.latest->culprit))) {
            verdict.needed_ticks = ticks;
            verdict.latest = each;
        }
    }
    return verdict;
}

HOT void put_need(struct script_writer *self, const struct dependency *dependency, uint64_t waited_ticks,
                  uint32_t flags) {
    static const uint8_t kinds[NO_PATTERN + 1] = {[PATTERN_LATE_SENDER] = NEED_MESSAGE,
                                                  [PATTERN_LATE_RECEIVER] = NEED_RECEIVER,
                                                  [PATTERN_POLLING] = NEED_RECEIVER,
                                                  [PATTERN_NO_PROGRESS] = NEED_PROGRESS,
                                                  [PATTERN_LOCK] = NEED_LOCK};
    uint32_t kind = dependency->pattern == PATTERN_LATE_RECEIVER && dependency->is_synchronous
                        ? NEED_MESSAGE
                        : kinds[dependency->pattern];
    /* All threads may hold the lock once before this one, and for twice as long as they did. */
    if (__builtin_expect(kind == NEED_LOCK, 0))
        put_real(self, ROW_LOCK_REACH, 0,
                 2 * ((double)waited_ticks +
                      (double)dependency->hold_ticks * self->replay->ranks[self->rank].working_threads));
    put_row(self, (ROW_NEED + kind) | flags, dependency->need.track, dependency->need.call);
}

/* Of the polls, or of the time without work, that the call ends. */
struct rewinding {
    uint64_t ticks, waited_ticks; /* the rest is a transfer */
};

static struct rewinding end_polls(struct script_writer *self, const struct rank_context *meaning,
                                  struct verdict *verdict) {
    struct open_waits polls = self->polls;
    self->polls.ticks = 0;
    if (!verdict->ends_polls)
        return (struct rewinding){
            meaning->activity == ACTIVITY_MPI_IO && meaning->region == polls.region ? polls.ticks : 0, 0};
    uint64_t loop_ticks = self->now_ticks - polls.begin_ticks;
    uint64_t ticks = polls.ticks >= loop_ticks / SPINNING_PARTS ? loop_ticks : polls.ticks;
    if (verdict->latest)
        return (struct rewinding){ticks, ticks};
    if (verdict->ends_polls->ticks <= polls.begin_ticks)
        return (struct rewinding){ticks, 0};
    if (verdict->ends_polls->need.track == NONE)
        return (struct rewinding){0, 0};
    verdict->latest = verdict->ends_polls;
    return (struct rewinding){ticks, earlier(ticks, verdict->latest->ticks - polls.begin_ticks)};
}

static bool lacks_work(uint32_t pattern) {
    return pattern == IDLE_PATTERN || pattern == WORK_PATTERN;
}

static struct rewinding follow_thread(struct script_writer *self, const struct verdict *verdict) {
    const struct dependency *latest = verdict->latest;
    uint64_t ticks = latest && lacks_work(latest->pattern) ? self->idleness.ticks : 0;
    self->idleness.ticks -= ticks;
    self->idleness.ticks += lacks_work(verdict->pattern) ? verdict->waited_ticks - verdict->needed_ticks : 0;
    self->has_taken_lock = verdict->has_lock;
    return (struct rewinding){ticks, ticks};
}

static void take_origin(struct script_writer *self, struct need fork) {
    uint32_t main = (uint32_t)tracks_of_rank(self->replay, self->rank).first;
    bool is_known =
        fork.track == gives_of_track(self->replay->definitions, main) && fork.call < self->main_origins.slice.count;
    self->origin = is_known ? *READ_AT(&self->main_origins, uint32_t, fork.call) : 0;
}

static uint32_t kind_of_wait(uint32_t pattern) {
    return pattern == PATTERN_LOCK          ? WORK_LOCK
           : pattern == PATTERN_NO_PROGRESS ? WORK_STALLED_TRANSFER
           : lacks_work(pattern)            ? WORK_WITHOUT_WORK
                                            : WORK_UNEXPLAINED_WAIT;
}

HOT void add_needs(struct script_writer *self, struct track_context *own, struct verdict *verdict,
                   const struct listed_dependency *all, uint32_t first) {
    struct rewinding rewinding = {0, 0};
    if (__builtin_expect(self->polls.ticks > 0, 0) && !verdict->is_poll &&
        (first != NONE || own->meaning->activity == ACTIVITY_MPI_IO)) {
        uint64_t poll_ticks = self->polls.ticks;
        rewinding = end_polls(self, own->meaning, verdict);
        uint32_t ended = class_of(self, own, WORK_ENDED_POLLS);
        self->classes.list.items[ended].ticks += earlier(poll_ticks, rewinding.ticks);
    } else if (self->has_threads) {
        rewinding = follow_thread(self, verdict);
    }

    uint64_t waited_ticks = verdict->needed_ticks - self->now_ticks + rewinding.waited_ticks;
    if (rewinding.ticks > 0)
        put_ticks(self, ROW_REWIND, 0, rewinding.ticks);
    if (waited_ticks > 0)
        put_ticks(self, activity_is_mpi(own->meaning->activity) ? ROW_MPI_WAIT : ROW_WAIT, 0, waited_ticks);
    for (uint32_t at = first; at != NONE; at = all[at].next) {
        const struct dependency *each = &all[at].dependency;
        if (each->need.track != NONE && each != verdict->latest && each->pattern != PATTERN_POLLING)
            put_need(self, each, waited_ticks, 0);
        if (__builtin_expect(each->pattern == IDLE_PATTERN, 0))
            take_origin(self, each->need);
    }
    if (verdict->latest)
        put_need(self, verdict->latest, waited_ticks, ROW_ENDS_WAIT);
    if (rewinding.ticks > rewinding.waited_ticks)
        put_work(self, class_of(self, own, own->meaning->activity), rewinding.ticks - rewinding.waited_ticks);
}

void writer_add_call(struct script_writer *self, const struct stretch *stretches, const struct stretch *end,
                     const struct listed_dependency *dependencies, uint32_t first) {
    struct track_context *own = &self->track_contexts[stretches->context];
    uint64_t begin_ticks = self->now_ticks;
    uint64_t end_ticks = begin_ticks;
    for (const struct stretch *stretch = stretches; stretch < end; stretch++)
        end_ticks += stretch->ticks;
    close_compute(self, own);
    struct verdict verdict = judge(self, end_ticks, dependencies, first);
    if (self->has_threads)
        begin_call_of_thread(self, own->meaning, verdict.needed_ticks, verdict.collective);
    for (uint32_t i = 0; i < verdict.stretch_count; i++) {
        put_real(self, ROW_STRETCH_END, 1, (double)(verdict.needed_ticks - begin_ticks));
        *STREAM_ADD(self->stretch_ends, uint64_t) = begin_ticks;
    }
    enter_call(self);
    add_needs(self, &self->track_contexts[end[-1].context], &verdict, dependencies, first);
    if (__builtin_expect(verdict.is_poll, 0))
        self->polls = (struct open_waits){self->polls.ticks > 0 ? self->polls.begin_ticks : begin_ticks,
                                          self->polls.ticks + end_ticks - begin_ticks, own->meaning->region};
    self->now_ticks = verdict.needed_ticks;
    for (const struct stretch *stretch = stretches; stretch < end; stretch++) {
        own = &self->track_contexts[stretch->context];
        begin_ticks += stretch->ticks;
        if (__builtin_expect(earlier(verdict.waited_ticks, begin_ticks) > self->now_ticks, 0))
            add_time(self, own, kind_of_wait(verdict.pattern),
                     earlier(verdict.waited_ticks, begin_ticks) - self->now_ticks);
        if (begin_ticks > self->now_ticks)
            add_time(self, own, verdict.has_lock ? WORK_LOCK : own->meaning->activity, begin_ticks - self->now_ticks);
    }
}

/* Class 0 has the time before the track begins, which nothing changes. */
static void add_start(struct script_writer *self) {
    const struct track_data *data = &self->replay->data[self->track];
    uint32_t predecessor = self->is_main ? self->scripts->predecessors[self->rank] : NONE;
    struct need need =
        data->starter ? (struct need){gives_of_track(self->replay->definitions, data->starter - 1), data->start_mark}
        : predecessor != NONE ? (struct need){predecessor, (uint32_t)self->replay->tracks[predecessor].call_count}
                              : NO_NEED;
    classes_add(&self->classes,
                (struct work_class){.site.frame = NONE, .origin.frame = NONE, .kind = WORK_WITHOUT_WORK});
    put_ticks(self, need.track == NONE ? ROW_WORK : ROW_WAIT, 0, self->now_ticks - self->scripts->start_ticks);
    if (need.track != NONE)
        put_row(self, ROW_NEED | ROW_ENDS_WAIT, need.track, need.call);
    take_origin(self, need);
}

void writer_begin_track(struct script_writer *self, uint32_t track, const uint32_t *numbers, size_t context_count) {
    struct replay *replay = self->replay;
    self->track = track;
    self->is_main = track == tracks_of_rank(replay, self->rank).first;
    self->track_contexts = must_allocate(context_count, sizeof *self->track_contexts);
    for (size_t i = 0; i < context_count; i++)
        self->track_contexts[i].meaning = &self->meanings[numbers ? numbers[i] : i];
    self->rows = self->scripts->of[track].rows = stream_new(&replay->store, sizeof(struct row_of_script));
    self->now_ticks = replay->tracks[track].first_ticks;
    self->marks = (struct reader){.slice = stream_finish(replay->data[track].marks)};
    self->has_threads = !self->is_main || replay->tracks[track].has_thread_events || self->marks.slice.count > 0;
    self->main_stretch_ends = (struct reader){.slice = stream_finish(self->is_main ? NULL : self->stretch_ends)};
    self->main_origins = (struct reader){.slice = stream_finish(self->is_main ? NULL : self->origins)};
    self->call_count = self->give_count = 0;
    self->works_alone = self->is_main && replay->ranks[self->rank].working_threads > 1;
    self->is_in_region = self->has_taken_lock = false;
    self->polls = self->idleness = (struct open_waits){0};
    classes_begin(&self->classes, replay, track, context_count);
    add_start(self);
    find_edge(self);
}

/* The end is one more call, which a later process may need. */
void writer_end_track(struct script_writer *self) {
    struct track_data *data = &self->replay->data[self->track];
    close_compute(self, self->track_contexts);
    self->call_count = NONE;
    take_marks(self, UINT64_MAX);
    enter_call(self);
    put_row(self, ROW_STRETCH_END, 0, 0);
    stream_finish(self->rows);
    classes_end(&self->classes, &self->scripts->of[self->track]);
    map_free(&self->classes_by_key);
    reader_close(&self->marks);
    reader_close(&self->main_stretch_ends);
    reader_close(&self->main_origins);
    stream_free(data->marks);
    data->marks = NULL;
    free(self->track_contexts);
}

static struct rank_context describe(const struct replay *replay, const struct context_facts *context,
                                    const struct rank_context *parent, uint32_t path) {
    const struct code *code = replay->vocabulary->code;
    const struct region *region = &replay->definitions->regions.items[context->region];
    bool is_call = context->activity != ACTIVITY_COMPUTE;
    return (struct rank_context){
        {path, code && context->callers                          ? code_of_callers(code, context->callers)
               : is_call && parent->activity != ACTIVITY_COMPUTE ? parent->site.frame
                                                                 : NONE},
        parent->region_path == NONE && region->role == ROLE_PARALLEL ? path : parent->region_path,
        context->file_key,
        context->region,
        context->activity,
        .is_critical = parent->is_critical || region->role == ROLE_CRITICAL_BLOCK || region->role == ROLE_ORDERED_BLOCK,
        .is_barrier = replay->vocabulary->regions[context->region].role == CALL_THREAD_BARRIER,
        .ends_region = region->role == ROLE_IMPLICIT_BARRIER && parent->region_path != NONE};
}

struct script_writer *writer_begin_rank(struct scripts *scripts, uint32_t rank, const uint32_t *paths) {
    struct replay *replay = scripts->replay;
    struct script_writer *self = must_allocate(1, sizeof *self);
    size_t count = 0;
    struct context_facts *contexts = replay_context_facts(replay, rank, &count);
    *self = (struct script_writer){scripts,
                                   replay,
                                   rank,
                                   replay->scope.windows[rank],
                                   must_allocate(count, sizeof *self->meanings),
                                   .stretch_ends = stream_new(&replay->store, sizeof(uint64_t)),
                                   stream_new(&replay->store, sizeof(uint32_t))};
    for (size_t i = 0; i < count; i++) {
        const struct context_facts *context = &contexts[i];
        self->meanings[i] = context->parent == NONE || context->sort == CONTEXT_OVERLAP
                                ? (struct rank_context){{ROOT_PATH, NONE}, .region_path = NONE}
                                : describe(replay, context, &self->meanings[context->parent], paths[i]);
        self->meanings[i].is_in_stage = scope_has_stage(&replay->scope, context->current_stage);
    }
    free(contexts);
    return self;
}

void writer_end_rank(struct script_writer *self) {
    stream_free(self->stretch_ends);
    stream_free(self->origins);
    free(self->meanings);
    free(self);
}
