/* How to sample, as the SPUR_ variables say. `spur record` checks them, and the sampler reads them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "formats/base/error.h"

enum sample_source_kind { SOURCE_NONE, SOURCE_ANY, SOURCE_PERF, SOURCE_TIMER, SOURCE_PAPI };

enum { MOST_PAPI_COUNTERS = 8, PAPI_NAME_BYTES = 256, PERF_STACK_BYTES = 63 << 10 };

struct sample_options {
    enum sample_source_kind source; /* SOURCE_ANY is perf where that is allowed, and else the timer */
    uint64_t period;                /* in nanoseconds, or in PAPI's events */
    size_t stack_bytes;
    /* The counters, and after them the event that is sampled, unless it is one of them. */
    char papi_names[MOST_PAPI_COUNTERS + 1][PAPI_NAME_BYTES];
    int counter_count, papi_count;
    int sampled_event; /* its place among the names, or -1 */
};

/* The error names the option. */
bool sample_options_read(struct sample_options *options, struct error *error);
