/* The steps and snapshots that a rank marked. They count from 1, in the order of time. */
#pragma once

#include "formats/base/ticks.h"
#include "formats/model/trace.h"

struct marks {
    /* A last step that nothing ended goes on to MPI_Finalize, or else to UINT64_MAX. */
    VECTOR(struct span) steps;
    bool last_step_is_open;
    VECTOR(uint64_t) snapshot_ticks;
    struct span life; /* from the rank's first record to its last */
};

/* One read through the rank's threads. */
struct marks marks_of_rank(const struct trace *trace, uint32_t rank);

/* Of the first rank that has any steps, or any snapshots. Ranks that have none go by these. */
struct marks marks_of_leader(const struct trace *trace, bool for_steps);

void marks_free(struct marks *marks);
