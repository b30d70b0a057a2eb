/* Loops in which the program wraps its polls in events. One pass through such a loop is a turn. Turns that are alike
 * and short are folded, events and all. */
#pragma once

#include "recorder/sources/mpi/call.h"

/* About a tenth of a second. It bounds how far folding moves a call in time, and keeps the squares in 64 bits. */
enum { MAX_FOLD_TICKS = 1 << 28 };

/* For a poll that found nothing, before its record is written. If it begins a turn like the one before, this may fold
 * that one, and gives true. */
bool loop_fold_turn(const struct call *call, uint64_t now_ticks);

/* These take the slots of a POLLS record. */

static inline bool polls_are_of(const uint32_t *tags, const struct call *call) {
    return tags[POLLS_START] == slot_tag(SLOT_POLLS | SLOT_TIMED, call->region) &&
           tags[POLLS_CALLS] == slot_tag(SLOT_MORE, call->callers);
}

static inline uint64_t range_of(uint64_t ticks) {
    return ticks << 32 | (uint32_t)ticks;
}

static inline uint64_t range_with(uint64_t range, uint64_t other) {
    return (range < other ? range : other) >> 32 << 32 | (uint32_t)((uint32_t)range > (uint32_t)other ? range : other);
}

static inline void polls_add(uint64_t *fold, const uint64_t *more) {
    __atomic_store_n(&fold[POLLS_RANGE], range_with(fold[POLLS_RANGE], more[POLLS_RANGE]), __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_SQUARED_TICKS], fold[POLLS_SQUARED_TICKS] + more[POLLS_SQUARED_TICKS],
                     __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_TICKS], fold[POLLS_TICKS] + more[POLLS_TICKS], __ATOMIC_RELAXED);
    __atomic_store_n(&fold[POLLS_CALLS], fold[POLLS_CALLS] + more[POLLS_CALLS], __ATOMIC_RELEASE);
}
