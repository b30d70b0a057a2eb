/* A counter's increase belongs to the current context. */
#include "analyzer/replay/counters.h"

#include <math.h>

static double *extra_of(struct stack *stack, uint32_t index, uint32_t extra) {
    struct context *context = &stack->rank->contexts.list.items[index];
    if (!context->extras) {
        context->extra_count = (uint16_t)stack->rank->vocabulary->extras->list.count;
        context->extras = must_allocate(context->extra_count, sizeof *context->extras);
    }
    return &context->extras[extra];
}

/* A frame's peak is of the time in which it was the innermost, and of the frames that have ended inside it. */
static void raise_peak(struct stack *stack, double bytes) {
    struct frame *frame = &stack->frames.items[stack->frames.count - 1];
    frame->peak_bytes = fmax(frame->peak_bytes, bytes);
}

void count_peak(struct stack *stack, size_t depth, bool is_counted) {
    struct frame *frames = stack->frames.items;
    double peak_bytes = stack->allocated_bytes;
    for (size_t i = depth; i < stack->frames.count; i++)
        peak_bytes = fmax(peak_bytes, frames[i].peak_bytes);
    if (depth > 0)
        frames[depth - 1].peak_bytes = fmax(frames[depth - 1].peak_bytes, frames[depth].peak_bytes);
    if (!is_counted || peak_bytes == stack->allocated_bytes)
        return;
    double *most = extra_of(stack, frames[depth].home, stack->rank->vocabulary->extras->of_known[KNOWN_MALLOC_PEAK]);
    *most = fmax(*most, peak_bytes - stack->allocated_bytes);
}

void count_counter(struct stack *stack, const struct record *record) {
    const struct vocabulary *vocabulary = stack->rank->vocabulary;
    const struct counter_meaning *meaning = &vocabulary->counters[record->counter];
    if (meaning->total == NONE || !isfinite(record->value))
        return;
    if (meaning->known == KNOWN_MALLOC_PEAK) {
        raise_peak(stack, stack->allocated_bytes + record->value);
        return;
    }
    if (!stack->totals)
        stack->totals = must_allocate(vocabulary->total_count, sizeof *stack->totals);
    double increase = meaning->is_total ? record->value - stack->totals[meaning->total] : record->value;
    stack->totals[meaning->total] = record->value;
    /* Another tool's total that falls was reset, and says nothing of the work done. */
    if (increase == 0 || (increase < 0 && !meaning->may_fall))
        return;
    if (meaning->known == KNOWN_MALLOC_SPACE) {
        stack->allocated_bytes += increase;
        raise_peak(stack, stack->allocated_bytes);
    }
    stack->rank->has_counts |= meaning->known < KNOWN_MEM_INCREASE || meaning->known > KNOWN_MALLOC_PEAK;
    if (!span_holds(stack->window, record->time_ticks))
        return;
    if (meaning->extra != NONE) {
        *extra_of(stack, stack->context, meaning->extra) += increase;
    } else {
        stack->flops += increase;
        stack->rank->contexts.list.items[stack->context].flops += increase;
    }
}

void settle_petsc_time(struct stack *stack) {
    const struct vocabulary *vocabulary = stack->rank->vocabulary;
    if (stack->is_in_petsc_log)
        *extra_of(stack, stack->context, vocabulary->extras->of_known[KNOWN_PETSC_LOG]) +=
            (double)(stack->now_ticks - stack->petsc_since_ticks) / (double)vocabulary->definitions->ticks_per_second;
    stack->petsc_since_ticks = stack->now_ticks;
}

void count_setting(struct stack *stack, const struct record *record) {
    enum known_counter what = stack->rank->vocabulary->counters[record->counter].known;
    if (what == KNOWN_PETSC_LOG) {
        settle_petsc_time(stack);
        stack->rank->has_petsc = true;
        stack->is_in_petsc_log = record->value != 0;
        return;
    }
    stack->rank->step_count += what == KNOWN_STEP && record->value > 0 && span_holds(stack->window, record->time_ticks);
    bool is_flag = what == KNOWN_VISIBLE || what == KNOWN_ACTIVE;
    bool is_value = what >= KNOWN_DOF0 && what <= KNOWN_ERROR7 && span_holds(stack->window, record->time_ticks);
    if (record->subject != NONE && (is_flag || is_value))
        settings_put(
            &stack->rank->settings,
            (struct setting){what, record->subject, is_flag ? NONE : stack_current_stage(stack), record->value});
}
