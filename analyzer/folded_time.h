/* How the selected time lies to the time for which a trace has only totals. */
#pragma once

#include "analyzer/replay/replay.h"

/* Together, for a trace that has totals. Fills the effect and the span of `folded`. If the selection needs detail, it
 * cuts the ranks' windows and the selection's seconds to the latest stretch with detail that they meet, and fails if
 * there is none. Seconds count from `origin_ticks`. */
bool settle_folded_time(struct selection *selection, const struct trace *trace, unsigned jobs, uint64_t origin_ticks,
                        struct span *windows, struct folded_part *folded, struct error *error);
