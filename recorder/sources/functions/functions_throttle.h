/* When a function is throttled, and how its calls are counted from then on. */
#pragma once

#include "recorder/sources/functions/functions.h"

/* A function is throttled once so many calls have come within so long, and took less than that on average. */
enum { TRIAL_CALLS = 10000, TRIAL_NS = 1000000000, SHORT_CALL_NS = 5000 };

static inline struct clock_pair trial_clock(uint64_t ticks) {
    return (struct clock_pair){ticks, clock_ns(CLOCK_MONOTONIC)};
}

static inline void judge_call(struct function *function, uint64_t begin_ticks, uint64_t end_ticks) {
    function->trial_ticks += end_ticks - begin_ticks;
    if (__builtin_expect(++function->trial_calls < TRIAL_CALLS, 1))
        return;
    struct clock_pair now = trial_clock(end_ticks);
    uint64_t passed_ns = now.monotonic_ns - function->trial_start.monotonic_ns;
    /* In integers, since the program may trap floating-point exceptions. */
    function->is_throttled |= passed_ns < TRIAL_NS && (unsigned __int128)function->trial_ticks * passed_ns <
                                                          (unsigned __int128)TRIAL_CALLS * SHORT_CALL_NS *
                                                              (now.ticks - function->trial_start.ticks);
    function->trial_start = now;
    function->trial_ticks = function->trial_calls = 0;
}

/* Other counts and polls leave the caller the same, so the counting goes on past them. */
static inline void follow_ring(struct function_thread *thread, const struct ring *ring) {
    uint64_t first = ring->state.first_slot;
    uint32_t seen = (uint32_t)(thread->run_end - first);
    if (thread->run_start < first || first_changing_slot(ring->slots.tags, seen, ring->state.used) > seen)
        thread->run_start = first + ring->state.used;
    thread->run_end = first + ring->state.used;
}

__attribute__((cold)) static void forget_counts(struct function_thread *thread,
                                                const struct recorder_thread *recorder) {
    for (size_t i = 0; i < thread->functions.count; i++)
        thread->functions.items[i].count_slots[0] = thread->functions.items[i].count_slots[1] = 0;
    thread->run_start = thread->run_end = recorder->ring->state.first_slot + recorder->ring->state.used;
    thread->counted_on = recorder;
}

/* The count is in the ring at once, so a kill loses none and a reader sees it grow. */
static inline void count_call(struct function_thread *thread, struct function *function) {
    struct recorder_thread *recorder = *thread->recorder;
    if ((!recorder || !thread_is_plain(recorder)) && !(recorder = spur_internal_host()->counting_thread()))
        return;
    if (__builtin_expect(thread->counted_on != recorder, 0))
        forget_counts(thread, recorder);
    struct ring *ring = recorder->ring;
    if (ring->state.first_slot + ring->state.used != thread->run_end)
        follow_ring(thread, ring);
    uint64_t *slot = &function->count_slots[function->depth > 0];
    if (__builtin_expect(*slot >= thread->run_start && *slot > 0, 1)) {
        uint64_t *calls = &ring->slots.values[*slot - ring->state.first_slot];
        __atomic_store_n(calls, *calls + 1, __ATOMIC_RELAXED);
        return;
    }
    uint32_t at;
    thread_set_writing(recorder, true);
    if (ring_reserve(recorder, 1, &at)) {
        follow_ring(thread, ring);
        ring_put(ring, at, function->depth > 0 ? SLOT_RECURSIVE_CALLS : SLOT_CALLS, function->region, 1);
        ring_publish(ring, at + 1);
        *slot = thread->run_end++;
    }
    thread_set_writing(recorder, false);
}
