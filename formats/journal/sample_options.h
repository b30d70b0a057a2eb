/* How to sample, as the SPUR_ variables say. `spur record` checks them, and the sampler reads them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "formats/base/error.h"

enum sample_source_kind { SOURCE_NONE, SOURCE_AUTO, SOURCE_ANY, SOURCE_PERF, SOURCE_TIMER, SOURCE_PAPI };

/* What `spur record` sets SAMPLE_VARIABLE to if nothing asks for samples or forbids them. */
#define AUTO_SAMPLING "auto"

#define PERF_IS_REFUSED                                                                                                \
    "perf is forbidden here, so there are no samples, and code is named only by the calls around it. "                 \
    "`spur record --sample` takes them by a timer's signals"

enum { MOST_PAPI_COUNTERS = 8, PAPI_NAME_BYTES = 256, PERF_STACK_BYTES = 63 << 10 };

struct sample_options {
    enum sample_source_kind source; /* where perf is forbidden, SOURCE_ANY is the timer, and SOURCE_AUTO none */
    uint64_t period;                /* in nanoseconds, or in PAPI's events */
    size_t stack_bytes;
    /* The counters, and after them the event that is sampled, unless it is one of them. */
    char papi_names[MOST_PAPI_COUNTERS + 1][PAPI_NAME_BYTES];
    int counter_count, papi_count;
    int sampled_event; /* its place among the names, or -1 */
};

/* The error names the option. */
bool sample_options_read(struct sample_options *options, struct error *error);
