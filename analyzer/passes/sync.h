/* Charges one rank's waits to the contexts in which it spent them. */
#pragma once

#include "analyzer/replay/contexts.h"
#include "analyzer/replay/replay.h"

struct pattern_times {
    uint64_t ticks[PATTERN_COUNT];
};

/* Empties the rank's box of waits into the contexts' `sync_ticks`. Gives them by context and pattern too, for the
 * caller to free. */
struct pattern_times *charge_waits(struct post *post, uint32_t rank, const struct replayed *replayed,
                                   struct contexts *contexts);
