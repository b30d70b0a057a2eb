/* Records times their calibrated cost, and the flushes as they were measured. */
#include "analyzer/result/overhead.h"

#include <math.h>

static double total_s(const struct result *result, const struct rows *table) {
    return table->list.count > 0 ? result_seconds(result, row_sum(&table->list.items[0], QUANTITY_TIME)) : 0;
}

struct overhead estimate_overhead(const struct result *result, const struct census *census, uint64_t record_cost_ps) {
    static const enum record_kind costless[] = {
        RECORD_FLUSH,       RECORD_SAMPLE, RECORD_THROTTLED, RECORD_PROGRAM_BEGIN,
        RECORD_PROGRAM_END, RECORD_CUT,    RECORD_GAP};
    double records = (double)census->records + 2 * (double)census->folded_calls + (double)census->throttled_calls;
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
