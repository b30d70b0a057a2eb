/* The folding of polls, in place in the ring, so that a kill loses none. */
#include "recorder/sources/mpi/polls.h"

#include "recorder/sources/mpi/loops.h"

/* A loop often polls with a few functions in turn, and from a few places. */
enum { MAX_FUNCTIONS_IN_RUN = 32 };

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
        if (polls_are_of(&ring->slots.tags[at], call))
            return &ring->slots.values[at];
    }
    return NULL;
}

static void add_poll(struct call *call, uint64_t now_ticks) {
    struct recorder_thread *thread = call->thread;
    uint64_t ticks = now_ticks > call->start_ticks ? now_ticks - call->start_ticks : 0;
    /* If it is too long for these sums, nothing is ever folded into it, and readers do not use them. */
    const uint64_t own[POLLS_SLOT_COUNT] = {call->start_ticks, 1, ticks, ticks * ticks, range_of(ticks)};
    uint64_t *fold = abi.folds_polls ? find_fold(thread->ring, call) : NULL;
    if (fold && now_ticks - fold[POLLS_START] < MAX_FOLD_TICKS) {
        polls_add(fold, own);
        return;
    }
    bool is_in_loop = abi.folds_polls && loop_fold_turn(call, now_ticks);
    uint32_t at;
    if (!ring_reserve(thread, POLLS_SLOT_COUNT, &at))
        return;
    ring_put(thread->ring, at + POLLS_START, SLOT_POLLS | SLOT_TIMED, call->region, own[POLLS_START]);
    ring_put(thread->ring, at + POLLS_CALLS, SLOT_MORE, call->callers, own[POLLS_CALLS]);
    ring_put(thread->ring, at + POLLS_TICKS, SLOT_MORE, is_in_loop, own[POLLS_TICKS]);
    ring_put(thread->ring, at + POLLS_SQUARED_TICKS, SLOT_MORE, 0, own[POLLS_SQUARED_TICKS]);
    ring_put(thread->ring, at + POLLS_RANGE, SLOT_MORE, 0, own[POLLS_RANGE]);
    ring_publish(thread->ring, at + POLLS_SLOT_COUNT);
}

void poll_missed(struct call *call) {
    if (call->is_nested) {
        call_leave(call);
        return;
    }
    add_poll(call, clock_ticks(call->thread->use_counter));
    call->thread->in_mpi = false;
    call->thread = NULL;
}
