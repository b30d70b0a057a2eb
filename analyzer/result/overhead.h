/* An estimate of the time that recording added to a run. docs/recording.md defines it. */
#pragma once

#include "analyzer/result/census.h"
#include "analyzer/result/result.h"

/* Over all threads. All but the flushes is NAN for a trace without a calibration, or with --memory. */
struct overhead {
    double record_s; /* of one */
    double flush_s, longest_flush_s;
    double total_s, percent; /* of the threads' time */
};

struct overhead estimate_overhead(const struct result *result, const struct census *census, uint64_t record_cost_ps);
