/* Charges one rank's waits to the contexts in which it spent them. */
#pragma once

#include "analyzer/replay/contexts.h"
#include "analyzer/replay/replay.h"

/* Empties the rank's box of waits into the contexts' `sync_ticks`, and adds them up by pattern. */
void charge_waits(struct post *post, uint32_t rank, const struct replayed *replayed, struct context *contexts,
                  uint64_t pattern_ticks[PATTERN_COUNT]);
