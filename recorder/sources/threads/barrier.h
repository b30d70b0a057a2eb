/* What the threads at a barrier tell each other, so that each can work out its own wait, and all agree on whether the
 * barrier is folded. */
#pragma once

#include "recorder/sources/threads/track.h"

/* The compiler uses x86-64's instruction only on request, though a processor without it does nothing. */
static inline void prefetch_to_write(const void *line) {
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* The last arrival of one round. */
struct opening {
    uint64_t ticks;
    uint32_t round; /* counts from 1 */
    uint32_t system_id : 31, is_folded : 1;
};

/* No thread can be two rounds ahead of another. */
struct barrier {
    uint64_t arrivals;
    struct opening openings[2];
};

/* Before the thread enters the real barrier, which orders these stores before all loads. It gives the round. The round
 * is folded if it has been short since the one before, or since `start_ticks`, and ends in a flood. */
static inline uint32_t barrier_arrive(struct barrier *barrier, uint32_t size, const struct track *track,
                                      uint64_t start_ticks, uint64_t ticks) {
    uint64_t before = __atomic_fetch_add(&barrier->arrivals, 1, __ATOMIC_RELAXED);
    uint32_t round = (uint32_t)(before / size) + 1;
    if (before % size == size - 1) {
        uint64_t since_ticks = most(start_ticks, barrier->openings[(round - 1) % 2].ticks);
        barrier->openings[round % 2] =
            (struct opening){ticks, round, track ? track->system_id : 0,
                             track && track->is_folding && ticks_between(since_ticks, ticks) < track->short_ticks};
    }
    return round;
}

/* A round that was cancelled has no opening. */
static inline struct opening barrier_opening(const struct barrier *barrier, uint32_t round) {
    struct opening opening = barrier->openings[round % 2];
    return opening.round == round ? opening : (struct opening){0};
}

static inline struct ending barrier_ending(struct opening opening, const struct instance *call, uint64_t ticks) {
    return (struct ending){.ticks = ticks,
                           .must_be_written = !opening.is_folded,
                           .may_wait = true,
                           .lacks_partner = opening.is_folded,
                           .awaited = opening.system_id,
                           .waited_ticks =
                               ticks_between(call->enter_ticks + call->task_ticks, least(opening.ticks, ticks))};
}
