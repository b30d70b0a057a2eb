/* Tallies, and the figures that derive from a table of samples. */
#include "analyzer/result/samples.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

void tally_add(struct tally *tally, uint32_t context, const struct sample_weight *weight) {
    uint32_t index = map_get(&tally->by_context, context);
    if (index < tally->list.count) {
        sample_weight_add(&tally->list.items[index].weight, weight);
        return;
    }
    must_succeed(map_put(&tally->by_context, context, (uint32_t)tally->list.count));
    *MUST_ADD(&tally->list) = (struct tallied){context, *weight};
}

void tally_free(struct tally *tally) {
    free(tally->list.items);
    map_free(&tally->by_context);
    *tally = (struct tally){0};
}

double sample_seconds(const struct samples *samples, const struct sample_weight *weight) {
    return samples->lacks_time ? NAN : (double)weight->cpu_ns / 1e9;
}

double sample_flops_per_cycle(const struct sample_weight *weight) {
    return weight->cycles > 0 ? weight->flops / weight->cycles : NAN;
}

double samples_rate_hz(const struct samples *samples) {
    return samples->cpu_ns > 0 ? 1e9 * (double)samples->taken / (double)samples->cpu_ns : NAN;
}

double sample_percent(const struct sample_table *table, uint64_t count) {
    return 100 * (double)count / (double)table->rows.items[0].inclusive.samples;
}

/* A share of a half has the widest interval. */
double sample_table_margin(const struct sample_table *table) {
    return 100 * 1.96 * sqrt(0.25 / (double)table->rows.items[0].inclusive.samples);
}

void sample_table_free(struct sample_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) {
        free(table->rows.items[i].self_samples.per_rank);
        free(table->rows.items[i].inclusive_samples.per_rank);
    }
    free(table->rows.items);
    map_free(&table->by_key);
}

void samples_free(struct samples *samples) {
    sample_table_free(&samples->all);
    for (size_t i = 0; i < samples->parts.count; i++)
        sample_table_free(&samples->parts.items[i]);
    free(samples->parts.items);
    free(samples->is_callee);
    free(samples->uses_source);
}
