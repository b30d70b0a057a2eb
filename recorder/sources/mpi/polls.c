/* The folding of polls, in place in the ring, so that a kill loses none. */
#include "recorder/sources/mpi/polls.h"

enum {
    /* A loop often polls with a few functions in turn, and from a few places. */
    MAX_FUNCTIONS_IN_RUN = 32,
    /* About a tenth of a second. It bounds how far folding moves a call in time, and keeps the squares in 64 bits. */
    MAX_FOLD_TICKS = 1 << 28,
};

/* The values of the call's record among the polls at the end of the ring, or NULL. The loop may also call
 * throttled functions. */
static uint64_t *find_fold(struct ring *ring, const struct call *call) {
    uint32_t at = ring->state.used;
    for (int step = 0; step < MAX_FUNCTIONS_IN_RUN; step++) {
        while (at > 0 && at < RING_SLOTS && slot_counts_calls(ring->slots.tags[at - 1]))
            at--;
        if (at < POLLS_SLOT_COUNT)
            return NULL;
        at -= POLLS_SLOT_COUNT;
        if ((ring->slots.tags[at] & SLOT_KIND_MASK) != SLOT_POLLS)
            return NULL;
        if (slot_reference(ring->slots.tags[at]) == call->region &&
            slot_reference(ring->slots.tags[at + POLLS_CALLS]) == call->callers)
            return &ring->slots.values[at];
    }
    return NULL;
}

static void add_to_fold(uint64_t *fold, uint64_t ticks) {
    uint64_t shortest = fold[POLLS_RANGE] >> 32;
    uint64_t longest = (uint32_t)fold[POLLS_RANGE];
    uint64_t range = (ticks < shortest ? ticks : shortest) << 32 | (ticks > longest ? ticks : longest);
    __atomic_store_n(&fold[POLLS_RANGE], range, __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_SQUARED_TICKS], fold[POLLS_SQUARED_TICKS] + ticks * ticks, __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_TICKS], fold[POLLS_TICKS] + ticks, __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_CALLS], fold[POLLS_CALLS] + 1, __ATOMIC_RELEASE);
}

void poll_missed(struct call *call) {
    if (call->is_nested) {
        call_leave(call);
        return;
    }
    struct recorder_thread *thread = call->thread;
    uint64_t now = clock_ticks(thread->use_counter);
    uint64_t ticks = now > call->start_ticks ? now - call->start_ticks : 0;
    uint64_t *fold = abi.folds_polls ? find_fold(thread->ring, call) : NULL;
    uint32_t at;
    if (fold && now - fold[POLLS_START] < MAX_FOLD_TICKS) {
        add_to_fold(fold, ticks);
    } else if (ring_reserve(thread, POLLS_SLOT_COUNT, &at)) {
        /* If it is too long for these sums, nothing is ever folded into it, and readers do not use them. */
        ring_put(thread->ring, at + POLLS_START, SLOT_POLLS | SLOT_TIMED, call->region, call->start_ticks);
        ring_put(thread->ring, at + POLLS_CALLS, SLOT_MORE, call->callers, 1);
        ring_put(thread->ring, at + POLLS_TICKS, SLOT_MORE, 0, ticks);
        ring_put(thread->ring, at + POLLS_SQUARED_TICKS, SLOT_MORE, 0, ticks * ticks);
        ring_put(thread->ring, at + POLLS_RANGE, SLOT_MORE, 0, ticks << 32 | (uint32_t)ticks);
        ring_publish(thread->ring, at + POLLS_SLOT_COUNT);
    }
    thread->in_mpi = false;
    call->thread = NULL;
}
