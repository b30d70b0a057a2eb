/* Splits the ranks' time by step. */
#pragma once

#include "analyzer/result/steps.h"
#include "formats/model/trace.h"

/* `result` is that of the same trace for a range of steps. Its `event_count` events with the most self time are
 * followed. Free the steps with steps_free. */
struct steps split_into_steps(const struct trace *trace, const struct result *result, size_t event_count,
                              unsigned jobs);

/* A follower's part, on ORDER_SPLIT_STEPS. */
void help_split_steps(const struct trace *trace);
