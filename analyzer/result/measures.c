/* The arithmetic of the table and the tree, of PETSc's lines, and of the recorder's overhead. */
#include "analyzer/result/measures.h"

#include <math.h>

#include "formats/base/ticks.h"

const struct measure_facts measures[MEASURE_COUNT] = {
#define X(name, key, use) {key, use},
    MEASURES(X)
#undef X
};

const char *const combination_keys[OVER_RANKS_COUNT] = {"min", "max", "mean", "sum", "max_rank"};

double statistic_value(const struct result *result, struct statistic statistic, enum unit unit,
                       enum combination combination) {
    switch (combination) {
    case OVER_RANKS_MIN:
        return result_value(result, statistic.min, unit);
    case OVER_RANKS_MAX:
        return result_value(result, statistic.max, unit);
    case OVER_RANKS_MEAN:
        return result_value(result, statistic.sum, unit) / result->rank_count;
    case OVER_RANKS_SUM:
        return result_value(result, statistic.sum, unit);
    case OVER_RANKS_MAX_RANK:
    case OVER_RANKS_COUNT:
        break;
    }
    return result->rank_numbers[statistic.max_rank];
}

double statistic_of_rank(const struct result *result, struct statistic statistic, enum unit unit, uint32_t rank) {
    return statistic.per_rank ? result_value(result, statistic.per_rank[rank], unit) : 0;
}

static double view_statistic(struct view view, struct statistic statistic, enum unit unit,
                             enum combination combination) {
    if (view.rank == NONE)
        return statistic_value(view.result, statistic, unit, combination);
    return combination == OVER_RANKS_MAX_RANK ? NAN : statistic_of_rank(view.result, statistic, unit, view.rank);
}

double view_quantity(struct view view, enum quantity quantity, enum combination combination) {
    if (quantity == QUANTITY_SYNC && view.result->lacks_waits)
        return NAN;
    return view_statistic(view, row_statistic(view.row, quantity), quantities[quantity].unit, combination);
}

double row_label(const struct row *row, enum label_part part) {
    const double parts[LABEL_PART_COUNT] = {row->label.id, !row->label.is_hidden, !row->label.is_paused};
    return row->label.has_id ? parts[part] : NAN;
}

bool view_has_extra(struct view view, uint32_t extra) {
    if (extra == NONE ||
        (view.result->extras.list.items[extra].rule == EXTRA_SETTING && row_extra(view.row, extra).ranks_seen == 0))
        return false;
    return extra != view.result->extras.of_known[KNOWN_PETSC_LOG] ||
           (view.rows == &view.result->threads.table && view.row->depth < 2);
}

double view_extra(struct view view, uint32_t extra, enum combination combination) {
    return view_has_extra(view, extra) ? view_statistic(view, row_extra(view.row, extra), UNIT_REAL, combination) : NAN;
}

double view_known(struct view view, enum known_counter known, enum combination combination) {
    return view_extra(view, view.result->extras.of_known[known], combination);
}

static double quotient(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static double sum(struct view view, enum quantity quantity) {
    return view_quantity(view, quantity, OVER_RANKS_SUM);
}

static struct view of_row(struct view view, uint32_t index) {
    view.row = &view.rows->list.items[index];
    return view;
}

static double max_to_min(struct view view, enum quantity quantity) {
    return view.rank != NONE
               ? NAN
               : quotient(view_quantity(view, quantity, OVER_RANKS_MAX), view_quantity(view, quantity, OVER_RANKS_MIN));
}

/* Messages and their lengths are each the sum of two quantities. The others name one quantity twice. */
static double global_percent(struct view view, enum quantity first, enum quantity second) {
    struct view whole = of_row(view, 0);
    return 100 * quotient(sum(view, first) + sum(view, second), sum(whole, first) + sum(whole, second));
}

static double stage_percent(struct view view, enum quantity first, enum quantity second) {
    if (view.rank != NONE || view.row->depth < 2)
        return NAN;
    struct view stage = of_row(view, view.row->parent);
    double part = result_value(view.result, row_in_stage(view.row, first), quantities[first].unit) +
                  result_value(view.result, row_in_stage(view.row, second), quantities[second].unit);
    return 100 * quotient(part, sum(stage, first) + sum(stage, second));
}

static double own_percent(struct view view, enum quantity quantity) {
    return 100 * quotient(sum(view, quantity), sum(view, QUANTITY_TIME));
}

static uint128 timed_calls(const struct row *row) {
    return row_sum(row, QUANTITY_CALLS) - row_sum(row, QUANTITY_THROTTLED);
}

static double call_stddev_ticks(const struct row *row) {
    uint128 count = timed_calls(row);
    long double squares =
        squared_deviations(count, sums_get(row->sums, SUM_INSTANCE_TICKS).whole, row_sum(row, QUANTITY_TIME2));
    return count > 0 ? (double)sqrtl(squares / (long double)count) : 0;
}

double view_call_noise_s(struct view view) {
    double count = (double)timed_calls(view.row);
    return count > 0 ? result_real_seconds(view.result, sqrt(sums_get(view.row->sums, SUM_NOISE).real / count)) : 0;
}

static double per_call(struct view view, enum measure measure) {
    if (view.rank != NONE)
        return NAN;
    double count = (double)timed_calls(view.row);
    if (measure == MEASURE_CALL_MEAN)
        return count > 0 ? result_seconds(view.result, sums_get(view.row->sums, SUM_INSTANCE_TICKS).whole) / count : 0;
    return call_stddev_ticks(view.row) / (double)view.result->ticks_per_second;
}

static double of_spread(struct view view, enum measure measure) {
    struct spread own = row_spread(view.row);
    const struct spread *spread = &own;
    if (view.rank != NONE || !spread->has_instances)
        return NAN;
    /* A slice's shortest and longest call may lie outside the part of it that is selected. */
    if (spread->has_folds && view.result->folded.effect == FOLD_PRORATED)
        return NAN;
    const struct thread_name *slowest = &view.result->thread_names[spread->longest_began.location];
    switch (measure) {
    case MEASURE_CALL_MIN:
        return result_seconds(view.result, spread->shortest_ticks);
    case MEASURE_CALL_MAX:
        return result_seconds(view.result, spread->longest_ticks);
    case MEASURE_SLOWEST_AT:
        return result_seconds(view.result, spread->longest_began.ticks -
                                               earlier(view.result->first_ticks, spread->longest_began.ticks));
    case MEASURE_SLOWEST_RANK:
        return slowest->rank;
    case MEASURE_SLOWEST_THREAD:
        return slowest->thread;
    default:
        return spread_percentile_ticks(spread, measure == MEASURE_CALL_MEDIAN ? 50 : 95) /
               (double)view.result->ticks_per_second;
    }
}

static double flops_per_cycle(struct view view) {
    const struct extras *extras = &view.result->extras;
    double flops = 0;
    for (size_t i = 0; i < LENGTH(extras->counted_flops); i++)
        flops += extras->counted_flops[i] == NONE ? 0 : view_extra(view, extras->counted_flops[i], OVER_RANKS_SUM);
    return quotient(extras->counted_flops[0] == extras->counted_flops[1] ? sum(view, QUANTITY_FLOPS) : flops,
                    view_extra(view, extras->cycles, OVER_RANKS_SUM));
}

double view_measure(struct view view, enum measure measure) {
    switch (measure) {
    case MEASURE_FLOPS_PER_CYCLE:
        return flops_per_cycle(view);
    case MEASURE_CALL_MEAN:
    case MEASURE_CALL_STDDEV:
        return per_call(view, measure);
    case MEASURE_CALL_MIN:
    case MEASURE_CALL_MEDIAN:
    case MEASURE_CALL_P95:
    case MEASURE_CALL_MAX:
    case MEASURE_SLOWEST_AT:
    case MEASURE_SLOWEST_RANK:
    case MEASURE_SLOWEST_THREAD:
        return of_spread(view, measure);
    case MEASURE_COUNT_RATIO:
        return max_to_min(view, QUANTITY_CALLS);
    case MEASURE_TIME_RATIO:
        return max_to_min(view, QUANTITY_TIME);
    case MEASURE_FLOPS_RATIO:
        return max_to_min(view, QUANTITY_FLOPS);
    case MEASURE_MESSAGES:
        return (sum(view, QUANTITY_SENDS) + sum(view, QUANTITY_RECVS)) / 2;
    case MEASURE_MESSAGE_LENGTH:
        return quotient(sum(view, QUANTITY_BYTES_SENT) + sum(view, QUANTITY_BYTES_RECEIVED),
                        sum(view, QUANTITY_SENDS) + sum(view, QUANTITY_RECVS));
    case MEASURE_MFLOPS:
        return 1e-6 * quotient(sum(view, QUANTITY_FLOPS), view_quantity(view, QUANTITY_TIME, OVER_RANKS_MAX));
    case MEASURE_GPU_MFLOPS:
        return 1e-6 * quotient(view_known(view, KNOWN_GPU_FLOPS, OVER_RANKS_SUM),
                               view_known(view, KNOWN_GPU_TIME, OVER_RANKS_MAX));
    case MEASURE_GPU_FLOPS_SHARE:
        return 100 * quotient(view_known(view, KNOWN_GPU_FLOPS, OVER_RANKS_SUM), sum(view, QUANTITY_FLOPS));
    case MEASURE_GLOBAL_TIME:
        return global_percent(view, QUANTITY_TIME, QUANTITY_TIME);
    case MEASURE_GLOBAL_FLOPS:
        return global_percent(view, QUANTITY_FLOPS, QUANTITY_FLOPS);
    case MEASURE_GLOBAL_MESSAGES:
        return global_percent(view, QUANTITY_SENDS, QUANTITY_RECVS);
    case MEASURE_GLOBAL_LENGTH:
        return global_percent(view, QUANTITY_BYTES_SENT, QUANTITY_BYTES_RECEIVED);
    case MEASURE_GLOBAL_REDUCTIONS:
        return global_percent(view, QUANTITY_REDUCTIONS, QUANTITY_REDUCTIONS);
    case MEASURE_STAGE_TIME:
        return stage_percent(view, QUANTITY_TIME, QUANTITY_TIME);
    case MEASURE_STAGE_FLOPS:
        return stage_percent(view, QUANTITY_FLOPS, QUANTITY_FLOPS);
    case MEASURE_STAGE_MESSAGES:
        return stage_percent(view, QUANTITY_SENDS, QUANTITY_RECVS);
    case MEASURE_STAGE_LENGTH:
        return stage_percent(view, QUANTITY_BYTES_SENT, QUANTITY_BYTES_RECEIVED);
    case MEASURE_STAGE_REDUCTIONS:
        return stage_percent(view, QUANTITY_REDUCTIONS, QUANTITY_REDUCTIONS);
    case MEASURE_PARENT_TIME:
        if (view.row->parent == NONE)
            return NAN;
        return 100 * quotient(sum(view, QUANTITY_TIME), sum(of_row(view, view.row->parent), QUANTITY_TIME));
    case MEASURE_SELF_SHARE:
        return own_percent(view, QUANTITY_SELF);
    case MEASURE_COMPUTE_SHARE:
        return own_percent(view, QUANTITY_COMPUTE);
    case MEASURE_COMM_SHARE:
        return own_percent(view, QUANTITY_COMM);
    case MEASURE_SYNC_SHARE:
        return own_percent(view, QUANTITY_SYNC);
    case MEASURE_MPI_OTHER_SHARE:
        return own_percent(view, QUANTITY_MPI_OTHER);
    case MEASURE_IO_SHARE:
        return own_percent(view, QUANTITY_IO);
    case MEASURE_IDLE_SHARE:
        return own_percent(view, QUANTITY_IDLE);
    case MEASURE_COUNT:
        break;
    }
    return NAN;
}

double pattern_percent(const struct result *result, enum pattern pattern) {
    uint128 sync_ticks = 0;
    for (int other = 0; other < PATTERN_COUNT; other++)
        sync_ticks += result->patterns[other].sum.whole;
    return 100 * quotient((double)result->patterns[pattern].sum.whole, (double)sync_ticks);
}

void patterns_by_time(const struct result *result, enum pattern order[PATTERN_COUNT]) {
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        int at = pattern;
        for (; at > 0 && result->patterns[order[at - 1]].sum.whole < result->patterns[pattern].sum.whole; at--)
            order[at] = order[at - 1];
        order[at] = pattern;
    }
}

double percent_of(double part, double whole) {
    return 100 * quotient(part, whole);
}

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

static double total_s(const struct result *result, const struct rows *table) {
    return table->list.count > 0 ? result_seconds(result, row_sum(&table->list.items[0], QUANTITY_TIME)) : 0;
}

struct overhead estimate_overhead(const struct result *result, const struct census *census, uint64_t record_cost_ps) {
    static const enum record_kind costless[] = {RECORD_FLUSH,         RECORD_SAMPLE,      RECORD_THROTTLED,
                                                RECORD_PROGRAM_BEGIN, RECORD_PROGRAM_END, RECORD_CUT,
                                                RECORD_GAP,           RECORD_TALLY};
    double records = (double)census->records + 2 * (double)census->folded_calls + (double)census->throttled_calls +
                     (double)census->tallied_records;
    for (size_t i = 0; i < LENGTH(costless); i++)
        records -= (double)census->by_kind[costless[i]];
    bool is_known = record_cost_ps > 0 && result->extras.of_known[KNOWN_MEM_INCREASE] == NONE;
    struct overhead overhead = {.record_s = is_known ? 1e-12 * (double)record_cost_ps : NAN,
                                .flush_s = result_seconds(result, result->flush_ticks.sum.whole),
                                .longest_flush_s = result_seconds(result, census->longest_flush_ticks)};
    double time_s = total_s(result, &result->threads.table) + total_s(result, &result->helpers.threads.table);
    overhead.total_s = records * overhead.record_s + overhead.flush_s;
    overhead.percent = time_s > 0 ? 100 * overhead.total_s / time_s : NAN;
    return overhead;
}
