/* Enter and leave. An instance may end while later ones are open: those go on in the contexts that their new places
 * give them, so the tree holds nested fragments while each instance keeps its own begin and end. */
#include <math.h>
#include <string.h>

#include "analyzer/replay/observations.h"
#include "analyzer/replay/walker.h"

/* An event that has outlived one around it so often is a task that runs beside others. Of those that are open, the
 * call path has only the latest. */
enum { OVERLAPS_OF_A_TASK = 4 };

uint32_t walk_find_context(struct track *self, enum context_sort sort, uint32_t parent, uint32_t region,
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
        uint32_t overlap = walk_find_context(self, CONTEXT_OVERLAP, self->frames.items[depth].home, activity, 0, stage);
        *MUST_ADD(&self->overlaps) = overlap;
    }
}

void walk_switch_context(struct track *self, uint32_t next) {
    bool is_call = self->is_thread && activity_may_wait(context_at(self, next)->activity);
    bool goes_on = is_in_mpi_call(self) ? activity_is_mpi(context_at(self, next)->activity)
                                        : is_call && self->frames.count == self->threads.call.depth;
    if (self->keeps_all_segments || (self->segments && self->is_in_call))
        walk_log_current(self, self->real_ticks);
    if (self->is_in_call && !goes_on)
        walk_end_call(self);
    if (!self->is_in_call && is_call)
        walk_begin_call(self, context_at(self, next)->role);
    if (!activity_is_mpi(context_at(self, next)->activity))
        self->polls.calls = 0;
    self->context = next;
    if (self->knows_tasks)
        find_overlaps(self);
}

void walk_replace_context(struct track *self, uint32_t sibling) {
    self->context = top_frame(self)->context = sibling;
    if (self->knows_tasks)
        find_overlaps(self);
}

/* Before a stage is pushed or popped. */
static void settle_stage(struct track *self) {
    struct open_stage *innermost = &self->stages.items[self->stages.count - 1];
    innermost->exclusive_ticks += self->now_ticks - self->stage_since_ticks;
    innermost->exclusive_flops += self->flops - self->stage_since_flops;
    self->stage_since_ticks = self->now_ticks;
    self->stage_since_flops = self->flops;
    walk_settle_petsc_time(self);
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

void walk_push_frame(struct track *self, uint32_t context, uint32_t region, bool is_special) {
    *MUST_ADD(&self->frames) = (struct frame){context,     context,
                                              region,      span_holds(self->window, self->real_ticks),
                                              is_special,  .begin_ticks = self->now_ticks,
                                              self->flops, self->allocated_bytes};
}

void walk_place_frames(struct track *self, size_t depth, bool has_new_task) {
    for (size_t i = depth; i < self->frames.count; i++)
        link_tasks(self, i);
    size_t latest_task = has_new_task ? self->frames.count : top_frame(self)->task;
    size_t below = self->frames.items[depth - 1].task;
    if (below > 0 && is_left_out(&self->frames.items[below]) != (below < latest_task))
        depth = below;
    for (; depth < self->frames.count; depth++) {
        struct frame *frame = &self->frames.items[depth];
        frame->context =
            frame->recursion > 0 && depth < latest_task
                ? frame[-1].context
                : walk_find_context(self, frame->recursion > 1 ? CONTEXT_INNER : CONTEXT_PLAIN, frame[-1].context,
                                    frame->region, context_at(self, frame->home)->callers,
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

void walk_enter(struct track *self, uint32_t region, uint32_t callers) {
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
        walk_place_frames(self, self->frames.count, true);
    if (meaning->stage != NONE) {
        settle_stage(self);
        *MUST_ADD(&self->stages) = (struct open_stage){.stage = meaning->stage};
    }
    uint32_t context = walk_find_context(self, recursion > 1 ? CONTEXT_INNER : CONTEXT_PLAIN, top_frame(self)->context,
                                         region, callers, stage);
    bool changes = meaning->stage != NONE || is_watched(self, meaning);
    uint64_t count = self->fold.calls ? self->fold.calls : is_in_mpi_call(self) ? 1 : later(self->polls.calls, 1);
    walk_push_frame(self, context, region,
                    changes || recursion > 0 || self->fold.calls || self->threads.call.depth > 0);
    if (self->fold.calls) {
        top_frame(self)->is_fold = true;
        self->fold.time_ticks = self->real_ticks;
        *MUST_ADD(&self->folds) = (struct open_fold){self->fold, context};
        self->fold.calls = 0;
        if (self->observing)
            observing_note_fold(self->observing, self->real_ticks,
                                region_is_of_threads(self->replay->definitions->regions.items[region].kind));
    }
    if (RARELY(self->resumed[0].kind == RECORD_TALLY))
        walk_resume_frame(self);
    top_frame(self)->recursion = recursion;
    link_tasks(self, self->frames.count - 1);
    self->inside_count += is_watched(self, meaning);
    if (changes)
        log_change(self);
    walk_switch_context(self, context);
    if (RARELY(meaning->role == CALL_FILE) && self->file_call.depth == 0)
        walk_begin_file_call(self);
    if (self->replay->needs.counts && self->segments && !is_inside_itself)
        log_count(self, context, count);
}

/* Of a fold that the window cuts, as many calls count as its share of the time, and they are taken to be alike. */
static void count_fold(struct context *home, const struct record *fold, uint64_t all_ticks, uint64_t ticks,
                       struct instant began) {
    uint64_t calls = fold->calls;
    uint128 squared_ticks = fold->squared_ticks;
    if (ticks < all_ticks) {
        calls = later((uint64_t)((uint128)calls * ticks / all_ticks), 1);
        squared_ticks = (uint128)ticks * ticks / calls;
    }
    home->calls += calls;
    home->whole.ticks += ticks;
    home->whole.squared_ticks += squared_ticks;
    spread_add_fold(&home->whole.spread, fold->shortest_ticks, fold->longest_ticks, began);
}

static struct record take_fold(struct track *self, const struct frame *frame) {
    struct open_fold *open = &self->folds.items[self->folds.count - 1];
    while (open->home != frame->home)
        open--;
    struct record fold = open->record;
    memmove(open, open + 1, (size_t)(self->folds.items + --self->folds.count - open) * sizeof *open);
    return fold;
}

bool walk_is_in_window(const struct track *self, const struct frame *frame) {
    return frame->began_in_window || self->now_ticks > frame->begin_ticks;
}

/* A frame's peak is of the time in which it was the innermost, and of the frames that have ended inside it. */
static void count_peak(struct track *self, struct frame *frame) {
    double peak_bytes = self->allocated_bytes;
    for (const struct frame *inner = frame; inner <= top_frame(self); inner++)
        peak_bytes = fmax(peak_bytes, inner->peak_bytes);
    if (frame > self->frames.items)
        frame[-1].peak_bytes = fmax(frame[-1].peak_bytes, frame->peak_bytes);
    if (!walk_is_in_window(self, frame) || peak_bytes == self->allocated_bytes)
        return;
    const struct extras *extras = self->vocabulary->extras;
    double *most = context_extra(context_at(self, frame->home), extras, extras->of_known[KNOWN_MALLOC_PEAK]);
    *most = fmax(*most, peak_bytes - self->allocated_bytes);
}

bool walk_count_instance(struct track *self, struct frame *frame) {
    struct context *home = context_at(self, frame->home);
    uint64_t ticks = self->now_ticks - frame->begin_ticks;
    struct instant began = {frame->begin_ticks, self->thread.track};
    if (RARELY(self->has_allocations))
        count_peak(self, frame);
    struct record fold = RARELY(frame->is_fold) ? take_fold(self, frame) : (struct record){0};
    if (!walk_is_in_window(self, frame))
        return false;
    home->recursion = (uint16_t)later(home->recursion, frame->recursion);
    if (RARELY(self->polls.calls > 1)) {
        count_fold(home, &self->polls,
                   is_in_mpi_call(self) ? self->real_ticks - self->entries.items[0].call.call.begin_ticks : ticks,
                   ticks, began);
        self->polls.calls = 1;
        return false;
    }
    if (RARELY(frame->is_fold)) {
        count_fold(home, &fold, self->real_ticks - fold.time_ticks, ticks, began);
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

void walk_close_frame(struct track *self, size_t depth) {
    struct frame *frame = &self->frames.items[depth];
    const struct region_meaning *meaning = meaning_of(self, frame->region);
    if (meaning->stage != NONE)
        settle_stage(self);
    if (RARELY(depth + 1 == self->file_call.depth))
        walk_end_file_call(self);
    self->file_call.depth -= depth < self->file_call.depth;
    bool is_counted = walk_count_instance(self, frame);
    if (meaning->stage != NONE)
        pop_stage(self, frame, is_counted);
    self->inside_count -= is_watched(self, meaning);
    if (meaning->stage != NONE || is_watched(self, meaning))
        log_change(self);
    memmove(frame, frame + 1, (--self->frames.count - depth) * sizeof *frame);
    walk_place_frames(self, meaning->stage == NONE && count_overlaps(self, depth) ? 1 : depth, false);
    walk_switch_context(self, top_frame(self)->context);
}

void walk_leave(struct track *self, uint32_t region) {
    uint32_t event = meaning_of(self, region)->event;
    size_t depth = self->frames.count - 1;
    while (depth > 0 && meaning_of(self, self->frames.items[depth].region)->event != event)
        depth--;
    if (depth > 0)
        walk_close_frame(self, depth);
    else
        walk_note_unbalanced(self, FINDING_NEVER_ENTERED, region, self->real_ticks);
}
