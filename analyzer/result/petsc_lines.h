/* The figures of PETSc's -log_view, by its arithmetic: a ratio to nothing is 0. They come from PETSc's own counters
 * and window where the trace has those, and else from the real messages and the whole run. */
#pragma once

#include "analyzer/result/measures.h"

enum petsc_figure { PETSC_TIME, PETSC_FLOPS, PETSC_MESSAGES, PETSC_LENGTH, PETSC_REDUCTIONS, PETSC_FIGURE_COUNT };

struct petsc_line {
    double sums[PETSC_FIGURE_COUNT]; /* over ranks. Messages and their length are halved, and reductions are per rank */
    double global_percent[PETSC_FIGURE_COUNT], stage_percent[PETSC_FIGURE_COUNT];
    bool spans_stages; /* it has more of something than its stage */
    double mean_s, mean_length_bytes;
    double count_ratio, time_ratio, flops_ratio, mflops_per_s;
};

bool result_has_petsc(const struct result *result);

/* Of a row of the table, over all ranks. */
struct petsc_line petsc_line_of(struct view view);
