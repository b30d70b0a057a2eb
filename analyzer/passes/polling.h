/* The polls of a loop are one wait, whose cause shows only in the call that ends the loop (link.h). */
#pragma once

#include "analyzer/passes/waits.h"

/* All zeroes outside such a loop. */
struct polling {
    uint64_t begin_ticks, end_ticks; /* of the first poll, and of the last */
    uint64_t ticks, selected_ticks;  /* of all */
    uint32_t callers, ends_before;
};

static inline void polling_add(struct polling *self, struct wait poll) {
    *self = (struct polling){self->ticks > 0 ? self->begin_ticks : poll.begin_ticks,
                             poll.end_ticks,
                             self->ticks + poll.end_ticks - poll.begin_ticks,
                             self->selected_ticks + poll.selected_ticks,
                             poll.callers,
                             poll.ends_before};
}

/* Where a call goes on waiting for what was polled for, the polls are part of its wait. */
static inline void polling_join(struct polling *self, struct wait *wait) {
    wait->begin_ticks -= self->ticks;
    wait->selected_ticks += self->selected_ticks;
    *self = (struct polling){0};
}

/* Lays the polls end to end before the moment that ended them, as far as they fit there. */
static inline void polling_end(struct polling *self, struct stream *waits, uint64_t end_ticks, uint32_t culprit) {
    struct wait wait = {end_ticks - earlier(self->ticks, end_ticks - self->begin_ticks),
                        end_ticks,
                        self->selected_ticks,
                        .culprit = culprit,
                        self->ends_before,
                        self->callers};
    *STREAM_ADD(waits, struct wait) = wait;
    if (self->begin_ticks + self->ticks > end_ticks)
        *STREAM_ADD(waits, struct wait) = (struct wait){end_ticks, self->begin_ticks + self->ticks, .culprit = NONE,
                                                        self->ends_before, self->callers};
    *self = (struct polling){0};
}
