/* Enter and leave. An instance may end while later ones are open: those go on in the contexts that their new places
 * give them, so the tree holds nested fragments while each instance keeps its own begin and end. */
#include "analyzer/replay/stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

static inline struct context *context_at(const struct stack *stack, uint32_t index) {
    return &stack->rank->contexts.list.items[index];
}

static const char *name_of(const struct stack *stack, uint32_t region) {
    return stack->rank->vocabulary->definitions->regions.items[region].name;
}

static inline bool is_stage(const struct stack *stack, uint32_t region) {
    return region != NONE && stack->rank->vocabulary->regions[region].stage != NONE;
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
    context_at(stack, stack->context)->self_ticks += time_ticks - stack->now_ticks;
    stack->now_ticks = time_ticks;
}

/* All the time of calls that found nothing is waiting. */
static void settle_polls(struct stack *stack, bool goes_on) {
    if (stack->call.open) {
        context_at(stack, stack->context)->sync_ticks += stack->now_ticks - stack->polling_since_ticks;
        stack->rank->polling_ticks += stack->now_ticks - stack->polling_since_ticks;
    }
    stack->polling_since_ticks = stack->now_ticks;
    stack->polls = goes_on ? stack->polls : 0;
}

static inline void switch_context(struct stack *stack, uint32_t next) {
    struct open_call *call = &stack->call;
    bool in_mpi = context_at(stack, next)->activity != ACTIVITY_COMPUTE;
    if (__builtin_expect(stack->polls > 0, 0))
        settle_polls(stack, in_mpi);
    if (call->open && in_mpi) {
        *MUST_ADD(&call->fragments) = (struct fragment){stack->now_ticks, stack->context};
    } else if (call->open) {
        traffic_end_call(&stack->rank->traffic, call, stack->context, stack->now_ticks);
    } else if (in_mpi) {
        call->open = true;
        call->begin_ticks = stack->now_ticks;
    }
    stack->context = next;
}

/* Before a stage is pushed or popped. */
static void settle_stage(struct stack *stack) {
    size_t depth = stack->frames.count - 1;
    while (depth > 0 && !is_stage(stack, stack->frames.items[depth].region))
        depth--;
    stack->frames.items[depth].exclusive_ticks += stack->now_ticks - stack->stage_since_ticks;
    stack->frames.items[depth].exclusive_flops += stack->flops - stack->stage_since_flops;
    stack->stage_since_ticks = stack->now_ticks;
    stack->stage_since_flops = stack->flops;
    stack->stage_changed = true;
}

static inline void push_frame(struct stack *stack, uint32_t context, uint32_t region, uint32_t event) {
    *MUST_ADD(&stack->frames) = (struct frame){context, context, region, event, stack->now_ticks, stack->flops, 0, 0};
    context_at(stack, context)->calls++;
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
    push_frame(stack, context, region, meaning->event);
    switch_context(stack, context);
    if (meaning->is_finalize)
        traffic_finalize(&stack->rank->traffic, &stack->call);
    else if (meaning->is_blocking_receive)
        traffic_expect_receive(&stack->rank->traffic, &stack->call);
}

/* Gives the frames from `depth` up the contexts of their present places. */
static void rehouse(struct stack *stack, size_t depth) {
    for (; depth < stack->frames.count; depth++) {
        struct frame *frame = &stack->frames.items[depth];
        frame->context = find_context(stack, frame[-1].context, frame->region, context_at(stack, frame->home)->stage);
    }
}

static inline void count_instance(struct stack *stack, const struct frame *frame) {
    moments_add(&context_at(stack, frame->home)->whole, stack->now_ticks - frame->begin_ticks,
                stack->flops - frame->begin_flops);
}

static inline void close_frame(struct stack *stack, size_t depth) {
    struct frame *frame = &stack->frames.items[depth];
    if (is_stage(stack, frame->region)) {
        settle_stage(stack);
        moments_add(&context_at(stack, frame->home)->exclusive, frame->exclusive_ticks, frame->exclusive_flops);
    }
    count_instance(stack, frame);
    if (__builtin_expect(stack->polls > 1, 0)) {
        struct context *home = context_at(stack, frame->home);
        uint64_t ticks = stack->now_ticks - frame->begin_ticks;
        home->calls += stack->polls - 1;
        home->whole.squared_ticks += stack->polls_squared_ticks - (uint128)ticks * ticks;
        stack->polls = 1;
    }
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

static void count_flops(struct stack *stack, const struct record *record) {
    const struct vocabulary *vocabulary = stack->rank->vocabulary;
    for (size_t i = 0; i < LENGTH(stack->counter_totals); i++) {
        if (record->counter != vocabulary->flops_counters[i] || !isfinite(record->value))
            continue;
        bool is_total = vocabulary->definitions->counters.items[record->counter].mode == COUNTER_TOTAL;
        double increase = is_total ? record->value - stack->counter_totals[i] : record->value;
        stack->counter_totals[i] = record->value;
        /* A total that falls was reset, and says nothing of the work done. */
        if (increase > 0) {
            stack->flops += increase;
            context_at(stack, stack->context)->flops += increase;
        }
    }
}

static void note_fault(struct stack *stack, const struct record *record, const struct error *damage) {
    static const enum finding_kind cuts[CUT_COUNT] = {[CUT_KILLED] = FINDING_KILLED,
                                                      [CUT_RUNNING] = FINDING_RUNNING,
                                                      [CUT_STOPPED] = FINDING_STOPPED,
                                                      [CUT_DAMAGED] = FINDING_DAMAGED};
    static const enum finding_kind misuses[MISUSE_COUNT] = {[MISUSE_BAD_HANDLE] = FINDING_BAD_HANDLE,
                                                            [MISUSE_POP_WITHOUT_PUSH] = FINDING_POP_WITHOUT_PUSH,
                                                            [MISUSE_BAD_FLOPS] = FINDING_BAD_FLOPS};
    enum finding_kind kind = record->kind == RECORD_CUT ? cuts[record->code] : misuses[record->code];
    findings_note(&stack->rank->findings, kind, 1,
                  kind == FINDING_DAMAGED && damage->message[0] ? damage->message : NULL);
}

size_t stack_replay(struct stack *stack, const struct record *records, size_t count, const struct error *damage) {
    size_t done = 0;
    stack->stage_changed = false;
    while (done < count && !stack->stage_changed && !stack->rank->failed) {
        const struct record *record = &records[done++];
        if (record->kind == RECORD_ENTER) {
            advance(stack, record->time_ticks);
            enter(stack, record->region);
        } else if (record->kind == RECORD_LEAVE) {
            advance(stack, record->time_ticks);
            leave(stack, record->region);
        } else if (record_kinds[record->kind].fields && !stack->polls) {
            traffic_record(&stack->rank->traffic, &stack->call, stack->context, record);
        } else if (record->kind == RECORD_POLLS && !stack->call.open) {
            stack->polls = record->calls;
            stack->polls_squared_ticks = record->squared_ticks;
        } else if (record->kind == RECORD_COUNTER) {
            count_flops(stack, record);
        } else if (record->kind == RECORD_FLUSH) {
            stack->rank->flush_ticks += record->end_ticks - record->time_ticks;
        } else if (record->kind == RECORD_CUT || record->kind == RECORD_MISUSE) {
            note_fault(stack, record, damage);
        }
    }
    return done;
}

void stack_begin(struct stack *stack, struct rank_state *rank, uint64_t time_ticks, uint32_t followed_stage) {
    *stack = (struct stack){.rank = rank, .now_ticks = time_ticks, .stage_since_ticks = time_ticks};
    stack->context = find_context(stack, NONE, NONE, followed_stage);
    push_frame(stack, stack->context, NONE, NONE);
}

uint32_t stack_current_stage(const struct stack *stack) {
    return context_at(stack, stack->context)->current_stage;
}

void stack_follow(struct stack *stack, uint64_t time_ticks, uint32_t stage) {
    advance(stack, time_ticks);
    stack->frames.items[0].context = find_context(stack, NONE, NONE, stage);
    rehouse(stack, 1);
    switch_context(stack, stack->frames.items[stack->frames.count - 1].context);
}

void stack_end(struct stack *stack, uint64_t time_ticks) {
    if (!stack->rank->failed)
        advance(stack, time_ticks);
    while (stack->frames.count > 1 && !stack->rank->failed) {
        const struct frame *frame = &stack->frames.items[stack->frames.count - 1];
        findings_note(&stack->rank->findings, FINDING_NEVER_LEFT, 1, name_of(stack, frame->region));
        context_at(stack, frame->home)->unfinished++;
        close_frame(stack, stack->frames.count - 1);
    }
    count_instance(stack, &stack->frames.items[0]);
    free(stack->frames.items);
    free(stack->call.completed.items);
    free(stack->call.fragments.items);
}
