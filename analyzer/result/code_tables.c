/* Their margins, order and length. */
#include "analyzer/result/code_tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

/* The samples divide a time that is known, so a large share is more certain than its count alone would be. None is
 * more certain than one sample. */
double code_row_margin_ticks(const struct code_tables *tables, const struct code_row *row) {
    if (row->samples == 0)
        return 0;
    double rest = fmax(1 - (double)row->ticks.sum.whole / tables->sampled_ticks, 1 / (double)row->samples);
    return 1.96 * sqrt(row->variance * rest) + row->doubt_ticks;
}

static int compare_rows(const void *left, const void *right, void *code) {
    const struct code_row *a = left;
    const struct code_row *b = right;
    int order = COMPARE(b->ticks.sum.whole, a->ticks.sum.whole);
    order = order || !a->name || !b->name ? order : strcmp(a->name, b->name);
    return order ? order : code_compare(code, a->frame, b->frame);
}

static void free_row(struct code_row *row) {
    struct statistic *all[] = {&row->ticks, &row->sync_ticks, &row->calls, &row->bytes};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]->per_rank);
}

static void cut(struct code_table *table, size_t most, double least_ticks) {
    struct code_row other = {NONE, NONE, OTHER_NAME, .hidden_count = 0};
    while (table->rows.count > 0) {
        struct code_row *last = &table->rows.items[table->rows.count - 1];
        if ((most == 0 || table->rows.count <= most) && (double)last->ticks.sum.whole >= least_ticks)
            break;
        other.hidden_count++;
        other.samples += last->samples;
        other.variance += last->variance;
        other.doubt_ticks += last->doubt_ticks;
        other.ticks.sum.whole += last->ticks.sum.whole;
        other.sync_ticks.sum.whole += last->sync_ticks.sum.whole;
        other.calls.sum.whole += last->calls.sum.whole;
        other.bytes.sum.whole += last->bytes.sum.whole;
        free_row(last);
        table->rows.count--;
    }
    if (other.hidden_count > 0)
        *MUST_ADD(&table->rows) = other;
}

void code_tables_finish(struct code_tables *tables, const struct code *code, uint32_t rank_count,
                        const struct shape *shape, size_t readable_rows) {
    for (struct code_table *table = tables->of; table < tables->of + CODE_TABLE_COUNT; table++) {
        if (table->rows.count == 0)
            continue;
        for (struct code_row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
            statistic_finish(&row->ticks, UNIT_TICKS, rank_count);
            statistic_finish(&row->sync_ticks, UNIT_TICKS, rank_count);
            statistic_finish(&row->calls, UNIT_NUMBER, rank_count);
            statistic_finish(&row->bytes, UNIT_NUMBER, rank_count);
        }
        qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items, compare_rows, (void *)code);
        bool is_long = shape->is_for_reading && !shape->top && table->rows.count > readable_rows + 1;
        cut(table, is_long ? readable_rows : shape->top,
            (shape->hides_tiny ? TINY_SHARE / rank_count : shape->min_percent / 100) * tables->all_ticks);
    }
}

void code_tables_free(struct code_tables *tables) {
    for (struct code_table *table = tables->of; table < tables->of + CODE_TABLE_COUNT; table++) {
        for (size_t i = 0; i < table->rows.count; i++)
            free_row(&table->rows.items[i]);
        free(table->rows.items);
        map_free(&table->by_key);
    }
}
