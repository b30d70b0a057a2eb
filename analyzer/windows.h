/* The time of each rank that a selection counts. Steps and snapshots lie at other moments on each. */
#pragma once

#include "analyzer/result/result.h"
#include "formats/base/ticks.h"
#include "formats/model/trace.h"

/* Gives a span for each rank, for the caller to free, and puts numbers in the place of the selection's open ends. NULL
 * if the trace has no such step or snapshot. Seconds count from the first record of any thread. */
struct span *selection_windows(struct selection *selection, const struct trace *trace, unsigned jobs,
                               struct error *error);

/* Fails if the window begins after the result's last record. */
bool window_is_in_trace(const struct result *result, const struct trace *trace, struct error *error);

/* A follower's parts, on the orders of these names. */
void help_find_start(const struct trace *trace);
void help_find_marks(const struct trace *trace);
