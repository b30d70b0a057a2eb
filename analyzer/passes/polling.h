/* The polls of a loop are one wait, whose cause shows only in the call that ends the loop (link.h). */
#pragma once

#include "analyzer/passes/waits.h"

/* All zeroes outside such a loop. */
struct polling {
    uint64_t begin_ticks, end_ticks; /* of the first poll, and of the last */
    uint64_t ticks, selected_ticks;  /* of all */
    uint32_t callers, ends_before;
    uint32_t region;     /* of the last */
    uint64_t site_ticks; /* of the last ones that have its region and callers */
};

static inline void polling_add(struct polling *self, struct wait poll, uint32_t region) {
    bool is_same_site = poll.callers == self->callers && region == self->region;
    *self = (struct polling){self->ticks > 0 ? self->begin_ticks : poll.begin_ticks,
                             poll.end_ticks,
                             self->ticks + poll.end_ticks - poll.begin_ticks,
                             self->selected_ticks + poll.selected_ticks,
                             poll.callers,
                             poll.ends_before,
                             region,
                             (is_same_site ? self->site_ticks : 0) + poll.end_ticks - poll.begin_ticks};
}

/* Whether nearly all were that call. The records of a poll do not say what it looked for. */
static inline bool polling_is_from(const struct polling *self, uint32_t region, uint32_t callers) {
    return region == self->region && callers == self->callers && self->ticks - self->site_ticks <= self->ticks / 10;
}

/* Lays the polls end to end before the moment that ended them, as far as they fit there. Those without a culprit are
 * due to the call path of a transfer, unless that is NONE. */
static inline void polling_end(const struct polling *self, struct stream *waits, uint64_t end_ticks, uint32_t culprit,
                               uint32_t file_path) {
    const struct wait own = {.is_for_file = file_path != NONE,
                             .culprit = NONE,
                             self->ends_before,
                             .callers = file_path != NONE ? file_path : self->callers};
    struct wait *wait = STREAM_ADD(waits, struct wait);
    *wait = culprit == NONE ? own : (struct wait){.culprit = culprit, self->ends_before, .callers = self->callers};
    wait->begin_ticks = end_ticks - earlier(self->ticks, end_ticks - self->begin_ticks);
    wait->end_ticks = end_ticks;
    wait->selected_ticks = self->selected_ticks;
    if (self->begin_ticks + self->ticks > end_ticks) {
        *(wait = STREAM_ADD(waits, struct wait)) = own;
        wait->begin_ticks = end_ticks;
        wait->end_ticks = self->begin_ticks + self->ticks;
    }
}
