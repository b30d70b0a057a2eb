/* Keeps spur's opens and the program's apart. An open takes the lowest free descriptor, and spur has that for a moment
 * before it moves it. Another thread of the program may be counting on that number for its own open, or put
 * a file there with dup2, which spur would then close.
 *
 * Neither side waits for long, since the program's open may block, and a jump or a fork may leave a count behind. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "formats/base/io.h"
#include "formats/journal/clock.h"

/* How many threads are at it. */
struct openings {
    uint32_t spurs, programs;
};

struct patience {
    uint32_t yields;
    uint64_t left_ns;
};

/* False once it has run out. On a crowded core one yield takes milliseconds. */
static inline bool yield_within(struct patience *patience) {
    uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    sched_yield();
    uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - before_ns;
    patience->left_ns -= waited_ns < patience->left_ns ? waited_ns : patience->left_ns;
    return --patience->yields > 0 && patience->left_ns > 0;
}

static inline void spurs_opening_begin(struct openings *all) {
    struct patience patience = {1000, 500000000};
    for (bool may_wait = true;; may_wait = yield_within(&patience)) {
        __atomic_add_fetch(&all->spurs, 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&all->programs, __ATOMIC_SEQ_CST) == 0 || !may_wait)
            return;
        __atomic_sub_fetch(&all->spurs, 1, __ATOMIC_SEQ_CST);
    }
}

static inline int spurs_opening_end(struct openings *all, int descriptor) {
    descriptor = descriptor_move_aside(descriptor);
    __atomic_sub_fetch(&all->spurs, 1, __ATOMIC_RELEASE);
    return descriptor;
}

/* In a visit: the descriptor that a call gives, out of the program's way. The stand-ins of `open` use it, so it is
 * needed only around other calls. */
#define SPURS_OPEN(all, call) (spurs_opening_begin(all), spurs_opening_end(all, call))

/* For the stand-ins, outside a visit. The first gives what to pass to the second. */
static inline struct openings *programs_opening_begin(struct openings *all) {
    struct patience patience = {20000, 1000000000};
    __atomic_add_fetch(&all->programs, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&all->spurs, __ATOMIC_SEQ_CST) > 0 && yield_within(&patience)) {
    }
    return all;
}

static inline void programs_opening_end(struct openings *const *all) {
    if (*all)
        __atomic_sub_fetch(&(*all)->programs, 1, __ATOMIC_RELEASE);
}
