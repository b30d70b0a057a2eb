/* Keeps spur's opens and the program's apart. An open takes the lowest free descriptor, and spur has that for a moment
 * before it moves it. Another thread of the program may be counting on that number for its own open, or put
 * a file there with dup2, which spur would then close.
 *
 * Neither side waits for long, since the program's open may block, and a jump or a fork may leave a count behind. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "formats/base/io.h"

/* How many threads are at it. */
struct openings {
    uint32_t spurs, programs;
};

static inline void spurs_opening_begin(struct openings *all) {
    enum { MOST_YIELDS = 1000 };
    for (int yields = 0;; yields++) {
        __atomic_add_fetch(&all->spurs, 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&all->programs, __ATOMIC_SEQ_CST) == 0 || yields == MOST_YIELDS)
            return;
        __atomic_sub_fetch(&all->spurs, 1, __ATOMIC_SEQ_CST);
        sched_yield();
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
    enum { MOST_YIELDS = 20000 };
    __atomic_add_fetch(&all->programs, 1, __ATOMIC_SEQ_CST);
    for (int yields = 0; yields < MOST_YIELDS && __atomic_load_n(&all->spurs, __ATOMIC_SEQ_CST) > 0; yields++)
        sched_yield();
    return all;
}

static inline void programs_opening_end(struct openings *const *all) {
    if (*all)
        __atomic_sub_fetch(&(*all)->programs, 1, __ATOMIC_RELEASE);
}
