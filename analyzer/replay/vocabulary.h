/* What a trace's definitions mean to the analysis: which regions are one event, which are stages or MPI's, and which
 * counters are flops. Any thread may read it. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/names.h"
#include "formats/model/definitions.h"

enum { MAIN_STAGE = 0, MAX_STAGES = 1 << 16 };

/* Where time goes that is not a wait. */
enum activity { ACTIVITY_COMPUTE, ACTIVITY_COMM, ACTIVITY_MPI_OTHER };

struct region_meaning {
    uint32_t event; /* the same for regions of one name; stages have names of their own */
    uint32_t stage; /* NONE for an event */
    uint8_t activity;
    bool is_finalize;
    bool is_blocking_receive;
};

struct vocabulary {
    const struct definitions *definitions;
    struct region_meaning *regions;
    struct names events, stages;
    uint32_t flops_counters[2]; /* their sum is flops; NONE where there is none */
};

/* Free it even if this fails. */
bool vocabulary_init(struct vocabulary *vocabulary, const struct definitions *definitions, struct error *error);
void vocabulary_free(struct vocabulary *vocabulary);
