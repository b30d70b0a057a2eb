/* The analysis of samples. It is the same for any `jobs` and team. */
#pragma once

#include "analyzer/result/samples.h"
#include "formats/model/trace.h"

/* `result` is that of `analyze`: it has the selection, and gains findings. Fails if the trace has no samples, or lacks
 * what the query names. Free the samples even then; they borrow the trace's definitions. */
bool analyze_samples(const struct trace *trace, const struct sample_query *query, unsigned jobs, struct result *result,
                     struct samples *samples, struct error *error);

/* A follower's part, on ORDER_TALLY. */
void help_tally(const struct trace *trace);
