/* Enter and leave. An instance may end while later ones are open: those go on in the contexts that their new places
 * give them, so the tree holds nested fragments while each instance keeps its own begin and end. */
#include "analyzer/replay/track.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/replay/observations.h"
#include "formats/base/must.h"

#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* An event that has outlived one around it so often is a task that runs beside others. Of those that are open, the
 * call path has only the latest. */
enum { OVERLAPS_OF_A_TASK = 4 };

struct frame {
    uint32_t context; /* of its caller, if the path leaves it out */
    uint32_t home;    /* the context in which it began, and is counted */
    uint32_t region;
    bool began_in_window;
    bool is_special;    /* a stage, a task, or the event that `needs` names */
    uint16_t recursion; /* of a task */
    /* The depth of the nearest task from here outward, and of the nearest that is not inside one of its own; or 0. */
    uint16_t task, outermost_task;
    uint64_t begin_ticks; /* cut to the window */
    double begin_flops;
    double peak_bytes; /* allocated by the thread */
};

struct open_stage {
    uint32_t stage;
    uint64_t exclusive_ticks; /* while it was the innermost */
    double exclusive_flops;
};

struct track {
    struct replay *replay;
    const struct vocabulary *vocabulary;
    struct track_result *result;
    struct track_facts *facts;
    struct cursor *cursor;
    bool has_begun, has_ended, is_cut, failed;
    struct error error;

    VECTOR(struct frame) frames; /* the first is the thread itself */
    uint32_t context;
    uint32_t callers_mask; /* 0 unless code is named */
    struct span window;
    uint64_t real_ticks; /* of the last Enter or Leave */
    uint64_t now_ticks;  /* that, cut to the window. Time up to here is counted */
    uint64_t last_ticks; /* of the last record */

    struct map overlap_counts; /* by event */
    VECTOR(uint32_t) overlaps; /* the contexts of CONTEXT_OVERLAP that count now */
    bool knows_tasks;

    VECTOR(struct open_stage) stages; /* the first is the thread itself */
    uint64_t stage_since_ticks;
    double stage_since_flops;
    size_t inside_count;
    struct reader main_changes;
    uint32_t followed_stage;

    double flops, allocated_bytes;
    double *totals; /* of its counters; NULL before the first */
    uint64_t petsc_since_ticks;
    bool is_in_petsc_log, has_allocations;

    struct stream *segments; /* NULL if none are needed */
    bool keeps_all_segments;
    uint32_t segment_flags;
    uint64_t logged_ticks; /* the end of the last segment */

    struct operations *operations;
    struct mpi_thread thread;
    bool is_thread, infers_polls;
    bool is_in_call, call_has_records, was_polling;
    VECTOR(struct mpi_entry) entries; /* of the call that it is in, which comes first */
    struct record polls;              /* from a POLLS record until the end of the instance that it announces */
    struct simple_call *simple_calls, *simple_end; /* of the batch, until they are passed on */

    struct observing *observing; /* NULL unless code is named */
    uint64_t observed_ticks;     /* of the last record that was replayed */
};

HOT struct context *context_at(const struct track *self, uint32_t index) {
    return &self->result->contexts.list.items[index];
}

HOT struct frame *top_frame(const struct track *self) {
    return &self->frames.items[self->frames.count - 1];
}

static const char *name_of(const struct track *self, uint32_t region) {
    return self->replay->definitions->regions.items[region].name;
}

static const struct region_meaning *meaning_of(const struct track *self, uint32_t region) {
    return &self->vocabulary->regions[region];
}

static void note(struct track *self, enum finding_kind kind, uint64_t count, const char *example, uint64_t ticks) {
    struct track_result *result = self->result;
    struct note *known = result->notes.items;
    while (known < result->notes.items + result->notes.count && known->kind != kind)
        known++;
    if (known < result->notes.items + result->notes.count)
        known->count += count;
    else if (count > 0)
        *MUST_ADD(&result->notes) = (struct note){ticks, count, kind, .example = example ? must_copy(example) : NULL};
}

static void note_unbalanced(struct track *self, enum finding_kind kind, uint32_t region, uint64_t ticks) {
    note(self, kind, 1, name_of(self, region), self->real_ticks);
    for (size_t i = 0; i < self->replay->listeners.count; i++) {
        const struct listener *listener = &self->replay->listeners.items[i];
        if (listener->see_unbalanced)
            listener->see_unbalanced(listener->self, self->thread.track, kind, ticks, region);
    }
}

/* After a failure it gives a context that exists, so that the record at hand can be finished. */
static uint32_t find_context(struct track *self, enum context_sort sort, uint32_t parent, uint32_t region,
                             uint32_t callers, uint32_t stage) {
    struct contexts *contexts = &self->result->contexts;
    const struct context *caller = parent == NONE ? NULL : context_at(self, parent);
    if (!self->replay->needs.paths && caller && caller->outermost && caller->activity == ACTIVITY_COMPUTE)
        parent = caller->parent;
    size_t count = contexts->list.count;
    uint32_t found = contexts_find(contexts, self->vocabulary, sort, parent, region, callers, stage);
    if (found == count)
        context_at(self, found)->first_ticks = self->real_ticks;
    if (found != NONE)
        return found;
    self->failed = !FAIL(&self->error, "it has more than %d call paths, which is spur's limit", MAX_CONTEXTS);
    return 0;
}

static void advance(struct track *self, uint64_t time_ticks) {
    uint64_t now_ticks = span_clamp(self->window, time_ticks);
    context_at(self, self->context)->self_ticks += now_ticks - self->now_ticks;
    for (size_t i = 0; RARELY(i < self->overlaps.count); i++)
        context_at(self, self->overlaps.items[i])->self_ticks += now_ticks - self->now_ticks;
    self->now_ticks = now_ticks;
    self->real_ticks = time_ticks;
}

HOT void log_segment(struct track *self, uint32_t context, uint32_t flags, uint64_t end_ticks) {
    if (end_ticks > self->logged_ticks)
        self->facts->fingerprint = (self->facts->fingerprint + end_ticks) * 0x9E3779B97F4A7C15U;
    else if (!flags)
        return;
    segment_add(self->segments, end_ticks - self->logged_ticks, context << SEGMENT_FLAG_BITS | flags);
    self->logged_ticks = end_ticks;
}

/* Up to that time, it has been in its current context. */
static void log_current(struct track *self, uint64_t end_ticks) {
    bool overlaps = self->is_in_call && end_ticks > self->logged_ticks;
    log_segment(self, self->context, self->segment_flags, end_ticks);
    for (size_t i = 0; overlaps && i < self->overlaps.count; i++)
        segment_add(self->segments, 0, self->overlaps.items[i] << SEGMENT_FLAG_BITS | SEGMENT_OVERLAP);
    self->segment_flags = 0;
}

static void log_count(struct track *self, uint32_t context, uint64_t count) {
    segment_add(self->segments, count, context << SEGMENT_FLAG_BITS | SEGMENT_COUNT);
}

static void pass_entry(struct track *self, const struct mpi_entry *entry) {
    if (self->operations) {
        operations_add(self->operations, &self->thread, entry);
        return;
    }
    if (!self->result->entries)
        self->result->entries = stream_new(&self->replay->store, sizeof *entry);
    *STREAM_ADD(self->result->entries, struct mpi_entry) = *entry;
}

static void pass_simple_calls(struct track *self) {
    if (self->simple_end == self->simple_calls)
        return;
    if (self->operations)
        operations_add_simple(self->operations, &self->thread, self->simple_calls, self->simple_end);
    for (const struct simple_call *call = self->simple_calls; !self->operations && call < self->simple_end; call++) {
        struct mpi_entry entry = {.is_call = true, .ends_call = call->leave == call->enter + 1};
        entry.call = describe_call(call, self->thread.track, context_at(self, call->context)->role);
        pass_entry(self, &entry);
        for (const struct record *record = call->enter + 1; record < call->leave; record++)
            pass_entry(self,
                       &(struct mpi_entry){.record = *record, call->context, .ends_call = record + 1 == call->leave});
    }
    self->simple_end = self->simple_calls;
    self->was_polling = false;
}

static void note_init_or_finalize(struct track *self, const struct mpi_call *call) {
    struct track_facts *facts = self->facts;
    if (call->role == CALL_FINALIZE) {
        facts->working.to_ticks = earlier(facts->working.to_ticks, call->call.begin_ticks);
    } else if (call->role == CALL_INIT && !facts->has_init) {
        facts->has_init = true;
        facts->init_begin_ticks = call->call.begin_ticks;
        facts->working.from_ticks = call->call.end_ticks;
    }
}

static void begin_call(struct track *self, uint8_t role) {
    pass_simple_calls(self);
    if (self->segments && !self->keeps_all_segments)
        log_segment(self, 0, 0, self->real_ticks);
    uint32_t number = (uint32_t)self->facts->call_count;
    self->facts->call_count += self->segments != NULL;
    self->is_in_call = true;
    self->call_has_records = false;
    self->segment_flags = SEGMENT_STARTS_CALL;
    struct mpi_entry *entry = memset(MUST_ADD(&self->entries), 0, sizeof *entry);
    entry->is_call = true;
    entry->call = (struct mpi_call){{self->real_ticks, 0, self->thread.track, {number}},
                                    number,
                                    OPERATION_HAS_CALL | OPERATION_HAS_SEGMENTS,
                                    .role = role};
}

static void end_call(struct track *self) {
    struct mpi_call *call = &self->entries.items[0].call;
    call->call.end_ticks = self->real_ticks;
    bool may_poll =
        self->infers_polls && !self->call_has_records && (call->role == CALL_TEST || call->role == CALL_IPROBE);
    call->is_poll = may_poll || self->polls.calls > 0;
    call->is_in_doubt = may_poll && call->role == CALL_IPROBE && self->polls.calls == 0;
    note_init_or_finalize(self, call);
    self->entries.items[self->entries.count - 1].ends_call = true;
    for (size_t i = 0; i < self->entries.count; i++)
        pass_entry(self, &self->entries.items[i]);
    self->was_polling = call->is_poll;
    self->entries.count = 0;
    self->is_in_call = false;
}

static bool is_task(const struct track *self, uint32_t region) {
    uint32_t count = map_get(&self->overlap_counts, meaning_of(self, region)->event);
    return count != NONE && count >= OVERLAPS_OF_A_TASK;
}

/* The task further out than that one, of those that are not inside one of their own. 0 if there is none. */
static size_t next_outermost_task(const struct track *self, size_t depth) {
    return self->frames.items[depth - 1].outermost_task;
}

static bool is_left_out(const struct frame *frame) {
    return frame->context == frame[-1].context;
}

static void find_overlaps(struct track *self) {
    uint32_t activity = context_at(self, self->context)->activity;
    uint32_t stage = context_at(self, self->context)->current_stage;
    self->overlaps.count = 0;
    for (size_t depth = self->frames.count; (depth = next_outermost_task(self, depth)) > 0;) {
        if (!is_left_out(&self->frames.items[depth]))
            continue;
        uint32_t overlap = find_context(self, CONTEXT_OVERLAP, self->frames.items[depth].home, activity, 0, stage);
        *MUST_ADD(&self->overlaps) = overlap;
    }
}

static void switch_context(struct track *self, uint32_t next) {
    bool in_mpi = self->is_thread && context_at(self, next)->activity != ACTIVITY_COMPUTE;
    if (self->keeps_all_segments || (self->segments && self->is_in_call))
        log_current(self, self->real_ticks);
    if (self->is_in_call && !in_mpi)
        end_call(self);
    else if (!self->is_in_call && in_mpi)
        begin_call(self, context_at(self, next)->role);
    if (context_at(self, next)->activity == ACTIVITY_COMPUTE)
        self->polls.calls = 0;
    self->context = next;
    if (self->knows_tasks)
        find_overlaps(self);
}

/* It goes to the current context, and to those that overlap it. */
static void add_extra(struct track *self, uint32_t extra, double increase) {
    for (size_t i = 0; i <= self->overlaps.count; i++) {
        struct context *context = context_at(self, i == 0 ? self->context : self->overlaps.items[i - 1]);
        *(extra == NONE ? &context->flops : context_extra(context, self->vocabulary->extras, extra)) += increase;
    }
}

/* Gives the current stage its time in PETSc's window so far. */
static void settle_petsc_time(struct track *self) {
    if (self->is_in_petsc_log)
        add_extra(self, self->vocabulary->extras->of_known[KNOWN_PETSC_LOG],
                  (double)(self->now_ticks - self->petsc_since_ticks) /
                      (double)self->replay->definitions->ticks_per_second);
    self->petsc_since_ticks = self->now_ticks;
}

/* Before a stage is pushed or popped. */
static void settle_stage(struct track *self) {
    struct open_stage *innermost = &self->stages.items[self->stages.count - 1];
    innermost->exclusive_ticks += self->now_ticks - self->stage_since_ticks;
    innermost->exclusive_flops += self->flops - self->stage_since_flops;
    self->stage_since_ticks = self->now_ticks;
    self->stage_since_flops = self->flops;
    settle_petsc_time(self);
}

static bool is_watched(const struct track *self, const struct region_meaning *meaning) {
    const struct needs *needs = &self->replay->needs;
    return meaning->event == needs->event || (meaning->stage != NONE && meaning->stage == needs->stage);
}

static void log_change(struct track *self) {
    struct stream *changes = self->replay->data[self->thread.track].changes;
    if (changes && !self->has_ended)
        *STREAM_ADD(changes, struct stage_change) = (struct stage_change){
            self->real_ticks, self->stages.items[self->stages.count - 1].stage, self->inside_count > 0};
}

static void link_tasks(struct track *self, size_t depth) {
    struct frame *frame = &self->frames.items[depth];
    frame->task = frame->recursion > 0 ? (uint16_t)depth : frame[-1].task;
    frame->outermost_task = frame->recursion == 1 ? (uint16_t)depth : frame[-1].outermost_task;
}

static void push_frame(struct track *self, uint32_t context, uint32_t region, bool is_special) {
    *MUST_ADD(&self->frames) = (struct frame){context,     context,
                                              region,      span_holds(self->window, self->real_ticks),
                                              is_special,  .begin_ticks = self->now_ticks,
                                              self->flops, self->allocated_bytes};
}

/* Gives the frames from `depth` up the contexts of their present places, and those from the task below them if that
 * leaves the path or comes back to it. With `has_new_task`, that is the latest. */
static void place_frames(struct track *self, size_t depth, bool has_new_task) {
    for (size_t i = depth; i < self->frames.count; i++)
        link_tasks(self, i);
    size_t latest_task = has_new_task ? self->frames.count : top_frame(self)->task;
    size_t below = self->frames.items[depth - 1].task;
    if (below > 0 && is_left_out(&self->frames.items[below]) != (below < latest_task))
        depth = below;
    for (; depth < self->frames.count; depth++) {
        struct frame *frame = &self->frames.items[depth];
        frame->context = frame->recursion > 0 && depth < latest_task
                             ? frame[-1].context
                             : find_context(self, frame->recursion > 1 ? CONTEXT_INNER : CONTEXT_PLAIN,
                                            frame[-1].context, frame->region, context_at(self, frame->home)->callers,
                                            context_at(self, frame->home)->stage);
    }
}

/* With NONE for any stage. */
static bool is_instance_of(const struct track *self, size_t depth, uint32_t event, uint32_t stage) {
    const struct frame *frame = &self->frames.items[depth];
    return meaning_of(self, frame->region)->event == event &&
           (stage == NONE || context_at(self, frame->home)->stage == stage);
}

static bool is_open_task(const struct track *self, uint32_t event, uint32_t stage) {
    size_t depth = self->frames.count;
    while ((depth = next_outermost_task(self, depth)) > 0 && !is_instance_of(self, depth, event, stage)) {
    }
    return depth > 0;
}

/* How many instances of a task's row of the table are open. */
static uint16_t open_count(const struct track *self, uint32_t event, uint32_t stage) {
    size_t depth = is_open_task(self, event, stage) ? top_frame(self)->task : 0;
    while (depth > 0 && !is_instance_of(self, depth, event, stage))
        depth = self->frames.items[depth - 1].task;
    return self->frames.items[depth].recursion;
}

static void enter(struct track *self, uint32_t region, uint32_t callers) {
    const struct region_meaning *meaning = meaning_of(self, region);
    if (self->frames.count > MAX_DEPTH) {
        self->failed = !FAIL(&self->error,
                             "more than %d events are open at once, the last of them \"%.200s\". Look for a "
                             "begin in a loop that has no end",
                             MAX_DEPTH, name_of(self, region));
        return;
    }
    uint32_t stage = context_at(self, self->context)->current_stage;
    uint16_t recursion = is_task(self, region) ? open_count(self, meaning->event, stage) + 1 : 0;
    bool is_inside_itself = recursion > 0 && is_open_task(self, meaning->event, NONE);
    if (recursion > 0)
        place_frames(self, self->frames.count, true);
    if (meaning->stage != NONE) {
        settle_stage(self);
        *MUST_ADD(&self->stages) = (struct open_stage){.stage = meaning->stage};
    }
    uint32_t context = find_context(self, recursion > 1 ? CONTEXT_INNER : CONTEXT_PLAIN, top_frame(self)->context,
                                    region, callers, stage);
    bool changes = meaning->stage != NONE || is_watched(self, meaning);
    push_frame(self, context, region, changes || recursion > 0);
    top_frame(self)->recursion = recursion;
    link_tasks(self, self->frames.count - 1);
    self->inside_count += is_watched(self, meaning);
    if (changes)
        log_change(self);
    uint64_t count = self->is_in_call || self->polls.calls == 0 ? 1 : self->polls.calls;
    switch_context(self, context);
    if (self->replay->needs.counts && self->segments && !is_inside_itself)
        log_count(self, context, count);
}

/* Of a fold that the window cuts, as many calls count as its share of the time, and they are taken to be alike. */
static void count_polls(struct track *self, struct context *home, uint64_t ticks, struct instant began) {
    struct record *polls = &self->polls;
    uint64_t all_ticks = self->is_in_call ? self->real_ticks - self->entries.items[0].call.call.begin_ticks : ticks;
    uint64_t calls = polls->calls;
    uint128 squared_ticks = polls->squared_ticks;
    if (ticks < all_ticks) {
        calls = later((uint64_t)((uint128)calls * ticks / all_ticks), 1);
        squared_ticks = (uint128)ticks * ticks / calls;
    }
    home->calls += calls;
    home->whole.ticks += ticks;
    home->whole.squared_ticks += squared_ticks;
    spread_add_fold(&home->whole.spread, polls->shortest_ticks, polls->longest_ticks, began);
    polls->calls = 1;
}

/* An instance counts if it began in the window, or has time in it. */
static bool is_in_window(const struct track *self, const struct frame *frame) {
    return frame->began_in_window || self->now_ticks > frame->begin_ticks;
}

/* A frame's peak is of the time in which it was the innermost, and of the frames that have ended inside it. */
static void count_peak(struct track *self, struct frame *frame) {
    double peak_bytes = self->allocated_bytes;
    for (const struct frame *inner = frame; inner <= top_frame(self); inner++)
        peak_bytes = fmax(peak_bytes, inner->peak_bytes);
    if (frame > self->frames.items)
        frame[-1].peak_bytes = fmax(frame[-1].peak_bytes, frame->peak_bytes);
    if (!is_in_window(self, frame) || peak_bytes == self->allocated_bytes)
        return;
    const struct extras *extras = self->vocabulary->extras;
    double *most = context_extra(context_at(self, frame->home), extras, extras->of_known[KNOWN_MALLOC_PEAK]);
    *most = fmax(*most, peak_bytes - self->allocated_bytes);
}

/* False if it is not one instance in the window. */
static bool count_instance(struct track *self, struct frame *frame) {
    struct context *home = context_at(self, frame->home);
    uint64_t ticks = self->now_ticks - frame->begin_ticks;
    struct instant began = {frame->begin_ticks, self->thread.track};
    if (RARELY(self->has_allocations))
        count_peak(self, frame);
    if (!is_in_window(self, frame))
        return false;
    home->recursion = (uint16_t)later(home->recursion, frame->recursion);
    if (RARELY(self->polls.calls > 1)) {
        count_polls(self, home, ticks, began);
        return false;
    }
    home->calls++;
    if (RARELY(self->real_ticks > self->now_ticks) && frame > self->frames.items)
        home->unfinished += self->replay->scope.ends_at_snapshot;
    moments_add(&home->whole, ticks, self->flops - frame->begin_flops, began);
    return true;
}

static void pop_stage(struct track *self, const struct frame *frame, bool is_counted) {
    struct open_stage *open = &self->stages.items[self->stages.count - 1];
    while (open->stage != meaning_of(self, frame->region)->stage)
        open--;
    struct moments *exclusive = context_at(self, frame->home)->exclusive;
    if (is_counted && exclusive)
        moments_add(exclusive, open->exclusive_ticks, open->exclusive_flops,
                    (struct instant){frame->begin_ticks, self->thread.track});
    memmove(open, open + 1, (size_t)(self->stages.items + --self->stages.count - open) * sizeof *open);
}

/* The frames from `depth` up have outlived an event around them. True if that has made new tasks. */
static bool count_overlaps(struct track *self, size_t depth) {
    bool has_new_tasks = false;
    for (; depth < self->frames.count; depth++) {
        const struct frame *frame = &self->frames.items[depth];
        const struct region_meaning *meaning = meaning_of(self, frame->region);
        if (frame->recursion > 0 || meaning->stage != NONE || meaning->activity != ACTIVITY_COMPUTE)
            continue;
        uint32_t count = map_get(&self->overlap_counts, meaning->event);
        count = count == NONE ? 1 : count + 1;
        must_succeed(map_put(&self->overlap_counts, meaning->event, count));
        has_new_tasks |= count == OVERLAPS_OF_A_TASK;
    }
    self->knows_tasks |= has_new_tasks;
    for (depth = 1; has_new_tasks && depth < self->frames.count; depth++) {
        struct frame *frame = &self->frames.items[depth];
        if (frame->recursion > 0 || !is_task(self, frame->region))
            continue;
        frame->is_special = true;
        frame->recursion = context_at(self, frame->home)->recursion;
    }
    return has_new_tasks;
}

static void close_frame(struct track *self, size_t depth) {
    struct frame *frame = &self->frames.items[depth];
    const struct region_meaning *meaning = meaning_of(self, frame->region);
    if (meaning->stage != NONE)
        settle_stage(self);
    bool is_counted = count_instance(self, frame);
    if (meaning->stage != NONE)
        pop_stage(self, frame, is_counted);
    self->inside_count -= is_watched(self, meaning);
    if (meaning->stage != NONE || is_watched(self, meaning))
        log_change(self);
    memmove(frame, frame + 1, (--self->frames.count - depth) * sizeof *frame);
    place_frames(self, meaning->stage == NONE && count_overlaps(self, depth) ? 1 : depth, false);
    switch_context(self, top_frame(self)->context);
}

/* It ends the innermost instance of its name. */
static void leave(struct track *self, uint32_t region) {
    uint32_t event = meaning_of(self, region)->event;
    size_t depth = self->frames.count - 1;
    while (depth > 0 && meaning_of(self, self->frames.items[depth].region)->event != event)
        depth--;
    if (depth > 0)
        close_frame(self, depth);
    else
        note_unbalanced(self, FINDING_NEVER_ENTERED, region, self->real_ticks);
}

/* Those within one of their own are not outermost, even where that one was throttled too and so has no frame. */
static void count_throttled(struct track *self, const struct record *record) {
    if (meaning_of(self, record->region)->stage != NONE)
        return;
    bool is_counted = span_holds(self->window, record->time_ticks);
    if (!is_counted && !self->replay->needs.counts)
        return;
    uint32_t stage = context_at(self, self->context)->current_stage;
    uint32_t index = find_context(self, CONTEXT_PLAIN, self->context, record->region, 0, stage);
    if (record->code && context_at(self, index)->outermost)
        index = find_context(self, CONTEXT_PLAIN, index, record->region, 0, stage);
    if (self->replay->needs.counts && self->segments) {
        uint64_t fingerprint = self->facts->fingerprint;
        log_current(self, record->time_ticks);
        self->facts->fingerprint = fingerprint;
        log_count(self, index, record->calls);
    }
    if (!is_counted)
        return;
    context_at(self, index)->calls += record->calls;
    context_at(self, index)->throttled += record->calls;
    note(self, FINDING_THROTTLED, record->calls, name_of(self, record->region), record->time_ticks);
}

static void count_counter(struct track *self, const struct record *record) {
    const struct counter_meaning *meaning = &self->vocabulary->counters[record->counter];
    if (meaning->total == NONE || !isfinite(record->value))
        return;
    if (meaning->known == KNOWN_MALLOC_PEAK) {
        top_frame(self)->peak_bytes = fmax(top_frame(self)->peak_bytes, self->allocated_bytes + record->value);
        return;
    }
    if (!self->totals)
        self->totals = must_allocate(self->vocabulary->total_count, sizeof *self->totals);
    double increase = meaning->is_total ? record->value - self->totals[meaning->total] : record->value;
    self->totals[meaning->total] = record->value;
    /* Another tool's total that falls was reset, and says nothing of the work done. */
    if (increase == 0 || (increase < 0 && !meaning->may_fall))
        return;
    if (meaning->known == KNOWN_MALLOC_SPACE) {
        self->allocated_bytes += increase;
        top_frame(self)->peak_bytes = fmax(top_frame(self)->peak_bytes, self->allocated_bytes);
    }
    self->result->has_counts |= meaning->known < KNOWN_MEM_INCREASE || meaning->known > KNOWN_MALLOC_PEAK;
    if (!span_holds(self->window, record->time_ticks))
        return;
    self->flops += meaning->extra == NONE ? increase : 0;
    add_extra(self, meaning->extra, increase);
}

static void count_setting(struct track *self, const struct record *record) {
    enum known_counter what = self->vocabulary->counters[record->counter].known;
    bool is_counted = span_holds(self->window, record->time_ticks);
    advance(self, record->time_ticks);
    if (what == KNOWN_PETSC_LOG) {
        settle_petsc_time(self);
        self->result->has_petsc = true;
        self->is_in_petsc_log = record->value != 0;
        return;
    }
    self->result->step_count += what == KNOWN_STEP && record->value > 0 && is_counted;
    bool is_flag = what == KNOWN_VISIBLE || what == KNOWN_ACTIVE;
    if (record->subject != NONE && (is_flag || (what >= KNOWN_DOF0 && what <= KNOWN_ERROR7 && is_counted)))
        settings_put(&self->result->settings,
                     (struct setting){what, record->subject,
                                      is_flag ? NONE : context_at(self, self->context)->current_stage, record->value,
                                      record->time_ticks});
}

static void note_outcome(struct track *self, const struct record *record) {
    struct outcome *outcome = &self->result->outcome;
    if (record->kind == RECORD_PROGRAM_END)
        *outcome = (struct outcome){OUTCOME_EXITED, record->exit_status != EXIT_STATUS_UNKNOWN, record->exit_status};
    else if (record->code == CUT_KILLED)
        *outcome =
            (struct outcome){record->signal ? OUTCOME_SIGNAL : OUTCOME_KILLED, record->signal != 0, record->signal};
    else if (record->code == CUT_RUNNING)
        *outcome = (struct outcome){.kind = OUTCOME_RUNNING};
    else
        return;
    self->result->outcome_ticks = record->time_ticks;
}

static void note_fault(struct track *self, const struct record *record) {
    const char *damage = self->cursor->damage.message;
    enum finding_kind kind = finding_of_fault(record);
    self->is_cut |= record->kind == RECORD_CUT;
    if (record->kind == RECORD_CUT)
        note_outcome(self, record);
    note(self, kind, 1, kind == FINDING_DAMAGED && damage[0] ? damage : NULL, record->time_ticks);
}

static void add_mpi_record(struct track *self, const struct record *record, bool is_awaited) {
    pass_simple_calls(self);
    self->call_has_records |= !is_awaited;
    self->facts->has_bare_operations |= !self->is_in_call;
    for (size_t i = 0; i <= self->overlaps.count; i++) {
        struct mpi_entry entry = {.record = *record, i == 0 ? self->context : self->overlaps.items[i - 1]};
        if (self->is_in_call)
            *MUST_ADD(&self->entries) = entry;
        else if (self->is_thread)
            pass_entry(self, &entry);
        else if (span_holds(self->window, record->time_ticks))
            count_operation(context_at(self, entry.context), record);
    }
}

static void take_other_record(struct track *self, const struct record *record) {
    bool is_awaited = record->kind >= RECORD_AWAITS_RECV && record->kind <= RECORD_AWAITS_OTHER;
    if (record->kind == RECORD_COUNTER)
        count_counter(self, record);
    else if (is_awaited || (record_kinds[record->kind].fields && !self->polls.calls))
        add_mpi_record(self, record, is_awaited);
    else if (record->kind == RECORD_POLLS && !self->is_in_call)
        self->polls = *record;
    else if (record->kind == RECORD_SETTING)
        count_setting(self, record);
    else if (record->kind == RECORD_THROTTLED)
        count_throttled(self, record);
    else if (record->kind == RECORD_FLUSH)
        self->result->flush_ticks += record->end_ticks - record->time_ticks;
    else if (is_fault(record))
        note_fault(self, record);
    else if (record->kind == RECORD_PROGRAM_END)
        note_outcome(self, record);
}

/* The context of a plain event or call that is entered now, or else 0. */
static uint32_t find_plain_child(struct track *self, const struct record *record) {
    uint32_t region = record->region;
    const struct region_meaning *meaning = meaning_of(self, region);
    if (meaning->stage != NONE || is_watched(self, meaning) || meaning->role > CALL_BLOCKING_RECEIVE ||
        (meaning->activity != ACTIVITY_COMPUTE && !self->is_thread) ||
        (self->infers_polls && (meaning->role == CALL_TEST || meaning->role == CALL_IPROBE)))
        return 0;
    self->real_ticks = record->time_ticks;
    uint32_t child = find_context(self, CONTEXT_PLAIN, self->context, region, record->callers,
                                  context_at(self, self->context)->current_stage);
    context_at(self, child)->is_plain = true;
    return child;
}

HOT bool is_of_an_operation(const struct record *record) {
    return (uint8_t)(record->kind - RECORD_SEND) <= RECORD_ICOLLECTIVE_DONE - RECORD_SEND;
}

HOT void count_plainly(struct track *self, struct context *context, uint64_t begin_ticks, uint64_t ticks, double flops,
                       bool has_moments) {
    context->calls++;
    if (has_moments)
        moments_add(&context->whole, ticks, flops, (struct instant){begin_ticks, self->thread.track});
}

/* Nearly all records are enters and leaves that nest, and MPI calls that hold nothing but records of operations. This
 * replays those, in a track that is inside its window and outside all calls, and gives the first record that it leaves.
 * The batch ends with a record of another kind. It does as the functions above would, and is made once
 * for each choice of its flags, since it takes most of an analysis's time. */
HOT const struct record *replay_plain(struct track *self, const struct record *record, bool logs, bool has_moments) {
    struct context *contexts = self->result->contexts.list.items;
    struct context *current = &contexts[self->context];
    uint32_t *guess = &current->first_child;
    uint64_t now_ticks = self->now_ticks;
    for (;; record++) {
        uint64_t ticks = record->time_ticks;
        if (record->kind == RECORD_LEAVE) {
            const struct frame *frame = top_frame(self);
            if (RARELY(frame->region != record->region || frame->is_special || frame->home != self->context ||
                       !frame->began_in_window))
                break;
            current->self_ticks += ticks - now_ticks;
            now_ticks = ticks;
            count_plainly(self, current, frame->begin_ticks, ticks - frame->begin_ticks,
                          self->flops - frame->begin_flops, has_moments);
            if (logs)
                log_segment(self, self->context, 0, ticks);
            guess = &current->next_sibling;
            self->frames.count--;
            current = &contexts[self->context = frame[-1].context];
            continue;
        }
        if (record->kind != RECORD_ENTER)
            break;
        uint32_t number = *guess;
        uint32_t callers = record->callers & self->callers_mask;
        if (RARELY(contexts[number].region != record->region || contexts[number].callers != callers))
            number = *guess =
                contexts_get(&self->result->contexts, self->context, record->region, callers, current->current_stage);
        if (RARELY(number == NONE || !contexts[number].is_plain)) {
            size_t offset = (size_t)((char *)guess - (char *)contexts);
            number = find_plain_child(self, record);
            contexts = self->result->contexts.list.items;
            current = &contexts[self->context];
            if ((*(uint32_t *)((char *)contexts + offset) = number) == 0)
                break;
        }
        struct context *child = &contexts[number];
        const struct record *last = record + 1;
        if (child->activity != ACTIVITY_COMPUTE)
            while (is_of_an_operation(last))
                last++;
        bool is_leaf = last->kind == RECORD_LEAVE && last->region == record->region;
        if (RARELY((!is_leaf && child->activity != ACTIVITY_COMPUTE) || self->frames.count > MAX_DEPTH))
            break;
        current->self_ticks += ticks - now_ticks;
        if (logs)
            log_segment(self, self->context, 0, ticks);
        if (logs && RARELY(self->replay->needs.counts))
            log_count(self, number, 1);
        if (!is_leaf) {
            *MUST_ADD(&self->frames) =
                (struct frame){number, number, record->region, true, .begin_ticks = ticks, self->flops};
            self->context = number;
            current = child;
            guess = &child->first_child;
            now_ticks = ticks;
            continue;
        }
        now_ticks = last->time_ticks;
        child->self_ticks += now_ticks - ticks;
        count_plainly(self, child, ticks, now_ticks - ticks, 0, has_moments);
        guess = &child->next_sibling;
        if (child->activity != ACTIVITY_COMPUTE) {
            /* The waits of a call that completes one operation are added up without its segments. */
            bool has_segments =
                logs || (RARELY(last > record + 2 + (record[1].kind == RECORD_COLLECTIVE)) && self->segments);
            if (has_segments && !logs)
                log_segment(self, 0, 0, ticks);
            if (has_segments)
                log_segment(self, number, SEGMENT_STARTS_CALL, now_ticks);
            *self->simple_end++ =
                (struct simple_call){record, last, number, has_segments ? (uint32_t)self->facts->call_count++ : NONE};
        } else if (logs) {
            log_segment(self, number, 0, now_ticks);
        }
        record = last;
    }
    self->now_ticks = self->real_ticks = now_ticks;
    return record;
}

static const struct record *replay_plainly(struct track *self, const struct record *record) {
    bool has_moments = self->replay->needs.moments;
    if (self->keeps_all_segments)
        return has_moments ? replay_plain(self, record, true, true) : replay_plain(self, record, true, false);
    return has_moments ? replay_plain(self, record, false, true) : replay_plain(self, record, false, false);
}

static void replay_records(struct track *self, struct record *first, struct record *end) {
    bool may_be_plain = !self->has_allocations && end[-1].time_ticks < self->window.to_ticks;
    struct record at_end = *end;
    end->kind = RECORD_OTHER;
    for (const struct record *record = first; record < end && !self->failed; record++) {
        if (record->kind <= RECORD_LEAVE && may_be_plain && !self->is_in_call && !self->polls.calls &&
            !self->knows_tasks && self->real_ticks >= self->window.from_ticks &&
            ((record = replay_plainly(self, record)) == end || self->failed))
            break;
        if (record->kind <= RECORD_LEAVE) {
            advance(self, record->time_ticks);
            if (record->kind == RECORD_ENTER)
                enter(self, record->region, record->callers);
            else
                leave(self, record->region);
        } else {
            take_other_record(self, record);
        }
    }
    *end = at_end;
}

/* The next of the main thread's changes, or NULL. */
static const struct stage_change *next_change(struct track *self) {
    struct reader *changes = &self->main_changes;
    return changes->slice.stream && changes->next < changes->slice.stream->count
               ? READ_AT(changes, struct stage_change, changes->next)
               : NULL;
}

static void follow_change(struct track *self, struct stage_change change) {
    uint32_t stage = change.stage == NONE ? MAIN_STAGE : change.stage;
    self->main_changes.next++;
    if (stage == self->followed_stage)
        return;
    self->followed_stage = stage;
    advance(self, later(change.ticks, self->real_ticks));
    settle_petsc_time(self);
    self->frames.items[0].context = find_context(self, CONTEXT_PLAIN, NONE, NONE, 0, stage);
    place_frames(self, 1, false);
    switch_context(self, top_frame(self)->context);
}

static void find_followed_stage(struct track *self, uint64_t time_ticks) {
    struct reader *changes = &self->main_changes;
    for (uint64_t end = changes->slice.stream ? changes->slice.stream->count : 0; changes->next < end;) {
        uint64_t middle = changes->next + (end - changes->next) / 2;
        const struct stage_change *change = READ_AT(changes, struct stage_change, middle);
        if (change->ticks > time_ticks) {
            end = middle;
        } else {
            self->followed_stage = change->stage == NONE ? MAIN_STAGE : change->stage;
            changes->next = middle + 1;
        }
    }
}

static void begin(struct track *self, const struct record *first) {
    uint64_t ticks = first->time_ticks;
    *self->facts = (struct track_facts){
        .has_records = true, .first_ticks = ticks, .init_begin_ticks = ticks, .working = {ticks, UINT64_MAX}};
    self->has_begun = self->result->has_records = true;
    /* Damage before the first record gives a cut with no time. */
    self->result->first_ticks = first->kind == RECORD_CUT ? UINT64_MAX : ticks;
    self->real_ticks = self->logged_ticks = ticks;
    self->now_ticks = self->stage_since_ticks = span_clamp(self->window, ticks);
    find_followed_stage(self, ticks);
    self->context = find_context(self, CONTEXT_PLAIN, NONE, NONE, 0, self->followed_stage);
    push_frame(self, self->context, NONE, true);
    *MUST_ADD(&self->stages) = (struct open_stage){.stage = NONE};
    if (self->is_thread && self->replay->needs.code)
        self->observing = observing_begin(self->replay, self->thread.track, ticks);
    self->observed_ticks = ticks;
}

/* Stops wherever a sample or a probe lies between two records. */
static void replay_observing(struct track *self, struct record *first, struct record *end) {
    while (self->observing && !self->failed && observing_due_ticks(self->observing) < end[-1].time_ticks) {
        struct record *next = first;
        for (struct record *high = end - 1; next < high;) {
            struct record *middle = next + (high - next) / 2;
            if (middle->time_ticks <= observing_due_ticks(self->observing))
                next = middle + 1;
            else
                high = middle;
        }
        if (next > first) {
            replay_records(self, first, next);
            if (self->result->contexts.sites.count > 0)
                observing_pass(self->observing, first, next);
            self->observed_ticks = next[-1].time_ticks;
        }
        observing_take(self->observing, (struct span){self->observed_ticks, next->time_ticks}, &self->result->contexts,
                       self->context);
        first = next;
    }
    replay_records(self, first, end);
    if (self->observing && self->result->contexts.sites.count > 0)
        observing_pass(self->observing, first, end);
    self->observed_ticks = end[-1].time_ticks;
}

/* Where the main thread changes its stage at the time of a record, that comes first. */
static void replay_batch(struct track *self, struct record *records, size_t count) {
    struct simple_call calls[CURSOR_BATCH / 2];
    self->simple_calls = self->simple_end = calls;
    if (!self->has_begun)
        begin(self, records);
    self->last_ticks = records[count - 1].time_ticks;
    for (const struct stage_change *change; (change = next_change(self)) && change->ticks <= self->last_ticks;) {
        size_t before = 0;
        while (records[before].time_ticks < change->ticks)
            before++;
        if (before > 0)
            replay_observing(self, records, records + before);
        follow_change(self, *change);
        records += before;
        count -= before;
    }
    replay_observing(self, records, records + count);
    pass_simple_calls(self);
    self->simple_calls = self->simple_end = NULL;
}

struct track *track_open(struct replay *replay, uint32_t location, struct operations *operations,
                         struct track_result *result) {
    const struct definitions *definitions = replay->definitions;
    const struct needs *needs = &replay->needs;
    uint32_t rank = rank_of_track(replay, location);
    struct share tracks = tracks_of_rank(replay, rank);
    struct track_data *data = &replay->data[location];
    struct track *self = must_allocate(1, sizeof *self);
    self->replay = replay;
    self->vocabulary = replay->vocabulary;
    self->result = result;
    self->is_thread = definitions->locations.items[location].kind == LOCATION_THREAD;
    self->facts = self->is_thread ? &replay->tracks[location] : &result->device_facts;
    self->window = replay->scope.windows[rank];
    self->has_allocations = replay->vocabulary->extras->of_known[KNOWN_MALLOC_PEAK] != NONE;
    self->infers_polls = !definitions_are_spurs(definitions);
    self->operations = operations;
    self->callers_mask = needs->code ? UINT32_MAX : 0;
    self->thread.track = location;
    self->keeps_all_segments = self->is_thread && (needs->history || needs->counts);
    if (self->keeps_all_segments || (self->is_thread && needs->waits))
        self->segments = data->segments = stream_new(&replay->store, sizeof(struct segment));
    if (self->is_thread && (needs->changes || (location == tracks.first && tracks.end > tracks.first + 1)))
        data->changes = stream_new(&replay->store, sizeof(struct stage_change));
    if (self->is_thread && location != tracks.first)
        self->main_changes.slice.stream = replay->data[tracks.first].changes;
    self->cursor = replay->trace->open_cursor(replay->trace, location);
    return self;
}

bool track_advance(struct track *self, struct error *error) {
    struct record records[CURSOR_BATCH + 1];
    while (!self->has_ended && !self->failed && store_is_sound(&self->replay->store, error)) {
        size_t count = self->cursor->read(self->cursor, records);
        if (count == 0 && self->cursor->is_waiting)
            return true;
        tell_listeners(self->replay->listeners.items, self->replay->listeners.count, self->thread.track, self->cursor,
                       records, count);
        if (count > 0)
            replay_batch(self, records, count);
        self->has_ended = count == 0;
        if (self->facts->call_count >= MAX_CALLS)
            self->failed = !FAIL(&self->error, "a thread has more than %u MPI calls, which is spur's limit", MAX_CALLS);
    }
    if (self->failed)
        error_set(error, "cannot analyse rank %" PRIu32 " of %s: %s", rank_of_track(self->replay, self->thread.track),
                  self->replay->trace->path, self->error.message);
    return self->has_ended && !self->failed;
}

static void note_ending(struct track *self) {
    struct track_facts *facts = self->facts;
    facts->context = self->context;
    facts->since_ticks = self->real_ticks;
    if (self->is_in_call) {
        struct mpi_call *call = &self->entries.items[0].call;
        call->never_returns = true;
        facts->state = THREAD_IN_MPI;
        facts->since_ticks = call->call.begin_ticks;
        facts->awaits_any = call->role == CALL_WAIT_ANY;
    } else if (self->is_cut || self->frames.count > 1) {
        facts->state = self->was_polling ? THREAD_POLLING : THREAD_COMPUTING;
    } else {
        facts->state = THREAD_ENDED;
    }
    facts->frame = !self->observing || facts->state == THREAD_ENDED ? NONE
                   : facts->state == THREAD_COMPUTING
                       ? observing_last_frame(self->observing, self->real_ticks, self->last_ticks)
                       : observing_last_call(self->observing);
}

static void close_frames(struct track *self) {
    struct track_facts *facts = self->facts;
    self->has_ended = true;
    note_ending(self);
    advance(self, later(self->last_ticks, self->real_ticks));
    while (self->frames.count > 1) {
        const struct frame *frame = top_frame(self);
        bool is_pause = meaning_of(self, frame->region)->event == self->vocabulary->pause_event;
        self->result->has_aborted |= meaning_of(self, frame->region)->role == CALL_ABORT;
        if (!is_pause)
            note_unbalanced(self, FINDING_NEVER_LEFT, frame->region, frame->begin_ticks);
        context_at(self, frame->home)->unfinished +=
            !is_pause && is_in_window(self, frame) && self->now_ticks == self->real_ticks;
        close_frame(self, self->frames.count - 1);
    }
    self->polls.calls = 0;
    settle_petsc_time(self);
    count_instance(self, self->frames.items);
    if (self->keeps_all_segments)
        log_current(self, self->real_ticks);
    facts->last_ticks = self->real_ticks;
    facts->working.to_ticks = later(earlier(facts->working.to_ticks, facts->last_ticks), facts->working.from_ticks);
    self->result->last_ticks = self->last_ticks;
}

void track_close(struct track *self) {
    if (!self)
        return;
    if (self->has_begun && !self->failed)
        close_frames(self);
    observing_end(self->observing, self->failed ? NULL : &self->result->contexts);
    if (self->operations)
        operations_end(self->operations);
    struct track_data *data = &self->replay->data[self->thread.track];
    stream_finish(data->segments);
    stream_finish(data->changes);
    stream_finish(self->result->entries);
    self->cursor->close(self->cursor);
    reader_close(&self->main_changes);
    map_free(&self->overlap_counts);
    void *all[] = {self->frames.items, self->overlaps.items, self->stages.items,
                   self->totals,       self->entries.items,  self};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
