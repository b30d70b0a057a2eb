/* Sums, and their shares of the stage and of the run. */
#include "analyzer/result/petsc_lines.h"

#include <math.h>

bool result_has_petsc(const struct result *result) {
    return result->extras.of_known[KNOWN_PETSC_LOG] != NONE;
}

static double or_zero(double value) {
    return isfinite(value) ? value : 0;
}

static double real_sum(struct view view, enum quantity quantity) {
    return view_quantity(view, quantity, OVER_RANKS_SUM);
}

static double petsc_sum(struct view view, enum known_counter counter, double otherwise) {
    return result_has_petsc(view.result) ? or_zero(view_known(view, counter, OVER_RANKS_SUM)) : otherwise;
}

static void find_sums(struct view view, double sums[PETSC_FIGURE_COUNT]) {
    double time_s = real_sum(view, QUANTITY_TIME);
    double messages = real_sum(view, QUANTITY_SENDS) + real_sum(view, QUANTITY_RECVS);
    double bytes = real_sum(view, QUANTITY_BYTES_SENT) + real_sum(view, QUANTITY_BYTES_RECEIVED);
    sums[PETSC_TIME] = view.row->depth < 2 ? petsc_sum(view, KNOWN_PETSC_LOG, time_s) : time_s;
    sums[PETSC_FLOPS] = real_sum(view, QUANTITY_FLOPS);
    sums[PETSC_MESSAGES] = petsc_sum(view, KNOWN_PETSC_MESSAGES, messages) / 2;
    sums[PETSC_LENGTH] = petsc_sum(view, KNOWN_PETSC_MESSAGE_BYTES, bytes) / 2;
    sums[PETSC_REDUCTIONS] =
        petsc_sum(view, KNOWN_PETSC_REDUCTIONS, real_sum(view, QUANTITY_REDUCTIONS)) / view.result->rank_count;
}

struct petsc_line petsc_line_of(struct view view) {
    struct petsc_line line = {.count_ratio = or_zero(view_measure(view, MEASURE_COUNT_RATIO)),
                              .time_ratio = or_zero(view_measure(view, MEASURE_TIME_RATIO)),
                              .flops_ratio = or_zero(view_measure(view, MEASURE_FLOPS_RATIO)),
                              .mflops_per_s = or_zero(view_measure(view, MEASURE_MFLOPS))};
    double run[PETSC_FIGURE_COUNT];
    double stage[PETSC_FIGURE_COUNT];
    const struct row *rows = view.rows->list.items;
    find_sums(view, line.sums);
    find_sums((struct view){view.result, view.rows, rows, NONE}, run);
    find_sums((struct view){view.result, view.rows, view.row->depth == 2 ? &rows[view.row->parent] : view.row, NONE},
              stage);
    for (int i = 0; i < PETSC_FIGURE_COUNT; i++) {
        line.global_percent[i] = or_zero(percent_of(line.sums[i], run[i]));
        line.stage_percent[i] = or_zero(percent_of(line.sums[i], stage[i]));
        line.spans_stages |= line.stage_percent[i] > 100 + 1e-9;
    }
    line.mean_s = line.sums[PETSC_TIME] / view.result->rank_count;
    line.mean_length_bytes = or_zero(line.sums[PETSC_LENGTH] / line.sums[PETSC_MESSAGES]);
    return line;
}
