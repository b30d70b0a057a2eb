/* Reads the samples of one location. Its memory grows with the distinct stacks, and not with the samples. */
#pragma once

#include "analyzer/replay/vocabulary.h"
#include "analyzer/result/samples.h"
#include "formats/base/ticks.h"
#include "formats/model/trace.h"

struct sample_filter {
    const struct vocabulary *vocabulary;
    uint32_t stage;                      /* the current one; or NONE, as the next two */
    uint32_t inside_event, inside_stage; /* open anywhere on the stack */
};

struct location_samples {
    struct tally tally;
    struct sample_weight unfiltered;
    uint64_t taken, lost, cpu_ns;
    uint32_t source; /* of the last sample, or NONE */
    bool lacks_time;
    struct error damage; /* the message is empty if there is none */
};

struct location_samples tally_location(const struct trace *trace, const struct sample_filter *filter,
                                       struct span window, uint32_t location);
