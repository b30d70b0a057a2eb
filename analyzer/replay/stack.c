/* Enter and leave. An instance may end while later ones are open: those go on in the contexts that their new places
 * give them, so the tree holds nested fragments while each instance keeps its own begin and end. */
#include "analyzer/replay/stack.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/replay/counters.h"
#include "formats/base/must.h"

static inline struct context *context_at(const struct stack *stack, uint32_t index) {
    return &stack->rank->contexts.list.items[index];
}

static const char *name_of(const struct stack *stack, uint32_t region) {
    return stack->rank->vocabulary->definitions->regions.items[region].name;
}

/* After a failure it gives a context that exists, so that the record at hand can be finished. */
static inline uint32_t find_context(struct stack *stack, uint32_t parent, uint32_t region, uint32_t stage) {
    uint32_t found = contexts_find(&stack->rank->contexts, stack->rank->vocabulary, parent, region, stage);
    if (__builtin_expect(found != NONE, 1))
        return found;
    stack->rank->failed =
        !FAIL(stack->rank->error, "it has more than %d call paths, which is spur's limit", MAX_CONTEXTS);
    return 0;
}

static inline void advance(struct stack *stack, uint64_t time_ticks) {
    uint64_t now_ticks = span_clamp(stack->window, time_ticks);
    context_at(stack, stack->context)->self_ticks += now_ticks - stack->now_ticks;
    stack->now_ticks = now_ticks;
    stack->real_ticks = time_ticks;
}

static inline void log_segment(struct stack *stack, uint32_t context, uint64_t end_ticks) {
    struct thread_log *log = stack->call.log;
    if (end_ticks <= stack->logged_ticks)
        return;
    *(struct segment *)stream_append(log->segments) = (struct segment){end_ticks, context, false};
    log->fingerprint = (log->fingerprint + end_ticks) * 0x9E3779B97F4A7C15U;
    stack->logged_ticks = end_ticks;
}

static inline void switch_context(struct stack *stack, uint32_t next) {
    struct open_call *call = &stack->call;
    bool in_mpi = context_at(stack, next)->activity != ACTIVITY_COMPUTE;
    if (call->log->segments)
        log_segment(stack, stack->context, stack->real_ticks);
    if (call->open && in_mpi) {
        *MUST_ADD(&call->fragments) = (struct fragment){stack->real_ticks, stack->context};
    } else if (call->open) {
        call->found_nothing = stack->polls.calls > 0;
        call_end(&stack->rank->traffic, call, stack->context, stack->real_ticks);
    } else if (in_mpi) {
        call_begin(&stack->rank->traffic, call, context_at(stack, next)->role, stack->real_ticks);
    }
    if (!in_mpi)
        stack->polls.calls = 0;
    stack->context = next;
}

/* Before a stage is pushed or popped. */
static void settle_stage(struct stack *stack) {
    size_t depth = stack->frames.count - 1;
    while (depth > 0 && !stack->frames.items[depth].is_stage)
        depth--;
    stack->frames.items[depth].exclusive_ticks += stack->now_ticks - stack->stage_since_ticks;
    stack->frames.items[depth].exclusive_flops += stack->flops - stack->stage_since_flops;
    stack->stage_since_ticks = stack->now_ticks;
    stack->stage_since_flops = stack->flops;
    stack->stage_changed = true;
    settle_petsc_time(stack);
}

static inline void push_frame(struct stack *stack, uint32_t context, uint32_t region, uint32_t event, bool is_stage) {
    *MUST_ADD(&stack->frames) = (struct frame){.context = context,
                                               .home = context,
                                               .region = region,
                                               .event = event,
                                               .is_stage = is_stage,
                                               .began_in_window = span_holds(stack->window, stack->real_ticks),
                                               .begin_ticks = stack->now_ticks,
                                               .begin_flops = stack->flops,
                                               .peak_bytes = stack->allocated_bytes};
}

static inline void enter(struct stack *stack, uint32_t region) {
    const struct region_meaning *meaning = &stack->rank->vocabulary->regions[region];
    if (__builtin_expect(stack->frames.count > MAX_DEPTH, 0)) {
        stack->rank->failed = !FAIL(stack->rank->error,
                                    "more than %d events are open at once, the last of them \"%.200s\". Look for a "
                                    "begin in a loop that has no end",
                                    MAX_DEPTH, name_of(stack, region));
        return;
    }
    if (meaning->stage != NONE)
        settle_stage(stack);
    uint32_t context = find_context(stack, stack->context, region, context_at(stack, stack->context)->current_stage);
    push_frame(stack, context, region, meaning->event, meaning->stage != NONE);
    switch_context(stack, context);
}

/* Gives the frames from `depth` up the contexts of their present places. */
static void rehouse(struct stack *stack, size_t depth) {
    for (; depth < stack->frames.count; depth++) {
        struct frame *frame = &stack->frames.items[depth];
        frame->context = find_context(stack, frame[-1].context, frame->region, context_at(stack, frame->home)->stage);
    }
}

/* Of a fold that the window cuts, as many calls count as its share of the time, and they are taken to be alike. */
static void count_polls(struct stack *stack, struct context *home, uint64_t ticks, struct instant began) {
    struct record *polls = &stack->polls;
    uint64_t all_ticks = stack->real_ticks - stack->call.begin_ticks;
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
static inline bool is_in_window(const struct stack *stack, const struct frame *frame) {
    return frame->began_in_window || stack->now_ticks > frame->begin_ticks;
}

static inline void count_instance(struct stack *stack, const struct frame *frame) {
    struct context *home = context_at(stack, frame->home);
    uint64_t ticks = stack->now_ticks - frame->begin_ticks;
    struct instant began = {frame->begin_ticks, stack->call.location};
    if (__builtin_expect(stack->has_allocations, 0))
        count_peak(stack, (size_t)(frame - stack->frames.items), is_in_window(stack, frame));
    if (!is_in_window(stack, frame))
        return;
    if (__builtin_expect(stack->polls.calls > 1, 0)) {
        count_polls(stack, home, ticks, began);
        return;
    }
    home->calls++;
    if (__builtin_expect(stack->real_ticks > stack->now_ticks, 0) && frame > stack->frames.items)
        home->unfinished += stack->rank->traffic.post->scope.ends_at_snapshot;
    moments_add(&home->whole, ticks, stack->flops - frame->begin_flops, began);
    if (frame->is_stage)
        moments_add(&home->exclusive, frame->exclusive_ticks, frame->exclusive_flops, began);
}

static inline void close_frame(struct stack *stack, size_t depth) {
    struct frame *frame = &stack->frames.items[depth];
    if (frame->is_stage)
        settle_stage(stack);
    count_instance(stack, frame);
    if (__builtin_expect(depth < --stack->frames.count, 0)) {
        memmove(frame, frame + 1, (stack->frames.count - depth) * sizeof *frame);
        rehouse(stack, depth);
    }
    switch_context(stack, stack->frames.items[stack->frames.count - 1].context);
}

static inline void leave(struct stack *stack, uint32_t region) {
    uint32_t event = stack->rank->vocabulary->regions[region].event;
    size_t depth = stack->frames.count - 1;
    while (depth > 0 && stack->frames.items[depth].event != event)
        depth--;
    if (depth > 0)
        close_frame(stack, depth);
    else
        findings_note(&stack->rank->findings, FINDING_NEVER_ENTERED, 1, name_of(stack, region));
}

/* Those within one of their own are not outermost, even where that one was throttled too and so has no frame. */
static void count_throttled(struct stack *stack, const struct record *record) {
    if (!span_holds(stack->window, record->time_ticks) ||
        stack->rank->vocabulary->regions[record->region].stage != NONE)
        return;
    uint32_t stage = stack_current_stage(stack);
    uint32_t index = find_context(stack, stack->context, record->region, stage);
    if (record->code && context_at(stack, index)->outermost)
        index = find_context(stack, index, record->region, stage);
    context_at(stack, index)->calls += record->calls;
    context_at(stack, index)->throttled += record->calls;
    findings_note(&stack->rank->findings, FINDING_THROTTLED, record->calls, name_of(stack, record->region));
}

static void note_outcome(struct stack *stack, const struct record *record) {
    struct outcome *outcome = &stack->rank->outcome;
    if (record->kind == RECORD_PROGRAM_END)
        *outcome = (struct outcome){OUTCOME_EXITED, record->exit_status != EXIT_STATUS_UNKNOWN, record->exit_status};
    else if (record->code == CUT_KILLED)
        *outcome =
            (struct outcome){record->signal ? OUTCOME_SIGNAL : OUTCOME_KILLED, record->signal != 0, record->signal};
    else if (record->code == CUT_RUNNING)
        *outcome = (struct outcome){.kind = OUTCOME_RUNNING};
}

static void note_fault(struct stack *stack, const struct record *record, const struct error *damage) {
    stack->is_cut |= record->kind == RECORD_CUT;
    if (record->kind == RECORD_CUT)
        note_outcome(stack, record);
    enum finding_kind kind = finding_of_fault(record);
    findings_note(&stack->rank->findings, kind, 1,
                  kind == FINDING_DAMAGED && damage->message[0] ? damage->message : NULL);
}

static inline bool is_of_a_message(const struct record *record) {
    return record->kind >= RECORD_SEND && record->kind <= RECORD_CANCELLED;
}

/* Most instances hold nothing but records of messages, and lie within the window. This gives the Leave of such a one,
 * and otherwise NULL. */
static inline const struct record *find_leaf_end(const struct stack *stack, const struct record *enter,
                                                 const struct record *end) {
    const struct record *leave = enter + 1;
    while (leave < end && is_of_a_message(leave))
        leave++;
    bool is_leaf = leave < end && leave->kind == RECORD_LEAVE && leave->region == enter->region &&
                   enter->time_ticks >= stack->window.from_ticks && leave->time_ticks < stack->window.to_ticks;
    return is_leaf && !stack->call.open && !stack->polls.calls && !stack->has_allocations &&
                   stack->frames.count <= MAX_DEPTH && stack->rank->vocabulary->regions[enter->region].stage == NONE
               ? leave
               : NULL;
}

/* It needs no frame. */
static inline void replay_leaf(struct stack *stack, const struct record *enter, const struct record *leave) {
    struct open_call *call = &stack->call;
    struct traffic *traffic = &stack->rank->traffic;
    uint64_t begin_ticks = enter->time_ticks;
    uint64_t end_ticks = leave->time_ticks;
    uint32_t outer = stack->context;
    context_at(stack, outer)->self_ticks += begin_ticks - stack->now_ticks;
    uint32_t index = find_context(stack, outer, enter->region, context_at(stack, outer)->current_stage);
    struct context *own = context_at(stack, index);
    own->self_ticks += end_ticks - begin_ticks;
    own->calls++;
    moments_add(&own->whole, end_ticks - begin_ticks, 0, (struct instant){begin_ticks, call->location});
    stack->now_ticks = stack->real_ticks = end_ticks;
    if (call->log->segments) {
        log_segment(stack, outer, begin_ticks);
        log_segment(stack, index, end_ticks);
    }
    bool in_mpi = own->activity != ACTIVITY_COMPUTE;
    if (in_mpi)
        call_begin(traffic, call, own->role, begin_ticks);
    for (const struct record *record = enter + 1; record < leave; record++)
        traffic_record(traffic, call, index, record);
    if (in_mpi)
        call_end(traffic, call, index, end_ticks);
}

size_t stack_replay(struct stack *stack, const struct record *records, size_t count, const struct error *damage) {
    size_t done = 0;
    stack->stage_changed = false;
    while (done < count && !stack->stage_changed && !stack->rank->failed) {
        const struct record *record = &records[done++];
        const struct record *leaf_end =
            record->kind == RECORD_ENTER ? find_leaf_end(stack, record, records + count) : NULL;
        if (leaf_end) {
            replay_leaf(stack, record, leaf_end);
            done = (size_t)(leaf_end + 1 - records);
        } else if (record->kind == RECORD_ENTER) {
            advance(stack, record->time_ticks);
            enter(stack, record->region);
        } else if (record->kind == RECORD_LEAVE) {
            advance(stack, record->time_ticks);
            leave(stack, record->region);
        } else if (record->kind >= RECORD_AWAITS_RECV && record->kind <= RECORD_AWAITS_OTHER) {
            call_awaits(&stack->rank->traffic, &stack->call, record);
        } else if (record_kinds[record->kind].fields && !stack->polls.calls) {
            traffic_record(&stack->rank->traffic, &stack->call, stack->context, record);
        } else if (record->kind == RECORD_POLLS && !stack->call.open) {
            stack->polls = *record;
        } else if (record->kind == RECORD_COUNTER) {
            count_counter(stack, record);
        } else if (record->kind == RECORD_SETTING) {
            advance(stack, record->time_ticks);
            count_setting(stack, record);
        } else if (record->kind == RECORD_THROTTLED) {
            count_throttled(stack, record);
        } else if (record->kind == RECORD_FLUSH) {
            stack->rank->flush_ticks += record->end_ticks - record->time_ticks;
        } else if (is_fault(record)) {
            note_fault(stack, record, damage);
        } else if (record->kind == RECORD_PROGRAM_END) {
            note_outcome(stack, record);
        }
    }
    return done;
}

void stack_begin(struct stack *stack, struct rank_state *rank, uint32_t location, uint64_t time_ticks,
                 uint32_t followed_stage) {
    struct post *post = rank->traffic.post;
    struct thread_log *log = &post->threads[location];
    *log = (struct thread_log){.has_records = true,
                               .first_ticks = time_ticks,
                               .init_begin_ticks = time_ticks,
                               .working = {time_ticks, UINT64_MAX}};
    if (post->explains) {
        log->segments = stream_new(&post->spool, sizeof(struct segment));
        log->calls = stream_new(&post->spool, sizeof(struct logged_call));
    }
    *stack = (struct stack){.rank = rank,
                            .window = rank->traffic.window,
                            .has_allocations = rank->vocabulary->extras->of_known[KNOWN_MALLOC_PEAK] != NONE,
                            .real_ticks = time_ticks,
                            .logged_ticks = time_ticks,
                            .call = {.location = location, .log = log}};
    stack->now_ticks = stack->stage_since_ticks = span_clamp(stack->window, time_ticks);
    stack->context = find_context(stack, NONE, NONE, followed_stage);
    push_frame(stack, stack->context, NONE, NONE, false);
}

uint32_t stack_current_stage(const struct stack *stack) {
    return context_at(stack, stack->context)->current_stage;
}

void stack_follow(struct stack *stack, uint64_t time_ticks, uint32_t stage) {
    advance(stack, later(time_ticks, stack->real_ticks));
    settle_petsc_time(stack);
    stack->frames.items[0].context = find_context(stack, NONE, NONE, stage);
    rehouse(stack, 1);
    switch_context(stack, stack->frames.items[stack->frames.count - 1].context);
}

static void note_ending(struct stack *stack) {
    struct ending *ending = &stack->call.log->ending;
    ending->context = stack->context;
    ending->since_ticks = stack->call.open ? stack->call.begin_ticks : stack->real_ticks;
    if (stack->call.open)
        call_never_returns(&stack->call);
    else if (stack->is_cut || stack->frames.count > 1)
        ending->state = stack->call.was_polling ? THREAD_POLLING : THREAD_COMPUTING;
    else
        ending->state = THREAD_ENDED;
}

static void close_log(struct stack *stack) {
    struct thread_log *log = stack->call.log;
    log->last_ticks = stack->real_ticks;
    log->working.to_ticks = later(earlier(log->working.to_ticks, log->last_ticks), log->working.from_ticks);
    if (!log->segments)
        return;
    log_segment(stack, stack->context, stack->real_ticks);
    stream_finish(log->segments);
    stream_finish(log->calls);
    if (log->slot_count >= NONE || log->calls->count >= NONE)
        stack->rank->failed = !FAIL(stack->rank->error,
                                    "a thread has more than %u MPI calls or operations, which is spur's limit for "
                                    "explaining waits. `spur summary` has no such limit",
                                    NONE - 1);
}

void stack_end(struct stack *stack, uint64_t time_ticks) {
    if (!stack->rank->failed) {
        note_ending(stack);
        advance(stack, later(time_ticks, stack->real_ticks));
    }
    while (stack->frames.count > 1 && !stack->rank->failed) {
        const struct frame *frame = &stack->frames.items[stack->frames.count - 1];
        bool is_pause = frame->event == stack->rank->vocabulary->pause_event;
        stack->rank->has_aborted |= strcmp(name_of(stack, frame->region), "MPI_Abort") == 0;
        if (!is_pause)
            findings_note(&stack->rank->findings, FINDING_NEVER_LEFT, 1, name_of(stack, frame->region));
        context_at(stack, frame->home)->unfinished +=
            !is_pause && is_in_window(stack, frame) && stack->now_ticks == stack->real_ticks;
        close_frame(stack, stack->frames.count - 1);
    }
    stack->polls.calls = 0;
    settle_petsc_time(stack);
    count_instance(stack, &stack->frames.items[0]);
    close_log(stack);
    free(stack->frames.items);
    free(stack->totals);
    free(stack->call.completed.items);
    free(stack->call.fragments.items);
}
