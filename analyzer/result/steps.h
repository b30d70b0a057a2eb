/* The time of each step, and the parts of it that the top events took. docs/metrics.md defines each figure. */
#pragma once

#include "analyzer/result/result.h"

/* Sums over the selected ranks. */
struct step {
    uint64_t begin_ticks;                     /* the earliest */
    uint64_t longest_ticks, elapsed_ticks;    /* of one rank; of all */
    uint64_t busy_ticks, mpi_ticks, io_ticks; /* of all threads. MPI-IO is in the last two, with its waits */
    uint32_t slowest_rank;
    bool is_open; /* nothing ended it, so it holds what came after the loop, or is still under way */
};

struct step_event {
    uint64_t self_ticks, calls;
};

struct steps {
    uint64_t first_number;
    size_t count;
    struct step *list;
    VECTOR(char *) names;      /* of the events, the most self time first */
    struct step_event *events; /* for each step, one for each name */
};

/* The series that a step has. The events follow these. */
enum { SERIES_TIME, SERIES_SLOWEST, SERIES_MPI, SERIES_IO, SERIES_OTHER, FIRST_EVENT_SERIES };

/* The mean over ranks (but for SERIES_SLOWEST), and over `count` steps from the one at `first`. */
double steps_mean_s(const struct result *result, const struct steps *steps, size_t series, size_t first, size_t count);
double steps_mean_calls(const struct result *result, const struct steps *steps, size_t event, size_t step);

/* How many steps come before the first that is open on some rank. */
size_t steps_closed_count(const struct steps *steps);

/* The first fifth of the closed steps against the last. All is NAN with fewer than two. */
struct drift {
    size_t step_count; /* in each of the two */
    double early_s, late_s, percent;
};

struct drift steps_drift(const struct result *result, const struct steps *steps, size_t series);

/* The place of the longest closed step, or of the shortest. There must be one. */
size_t steps_extreme(const struct steps *steps, bool longest);

void steps_free(struct steps *steps);
