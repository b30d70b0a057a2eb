/* `summary` and `tree` as CSV: a line per row with its statistics over ranks, or with `per_rank` a line per row and
 * rank with that rank's values. */
#include <stdlib.h>

#include "analyzer/output/csv.h"
#include "analyzer/output/render.h"
#include "analyzer/result/measures.h"
#include "formats/base/must.h"

/* The quantities from the first of these on follow the counters, and those from the second come last of all. So scripts
 * find the older columns in their places. */
enum { LATE_QUANTITY = QUANTITY_THROTTLED, LAST_QUANTITIES = QUANTITY_COLLECTIVE_BYTES };

static void write_quantity_headings(struct csv *csv, const struct result *result, int first, int end) {
    for (int q = first; q < end; q++) {
        if (result->per_rank)
            csv_verbatim(csv, quantities[q].key);
        for (int combination = 0; !result->per_rank && combination < OVER_RANKS_COUNT; combination++)
            fprintf(csv->out, ",%s_%s", quantities[q].key, combination_keys[combination]);
    }
}

static void write_quantities(struct csv *csv, struct view view, int first, int end) {
    for (int q = first; q < end; q++)
        for (int combination = 0; combination < (view.rank == NONE ? OVER_RANKS_COUNT : 1); combination++)
            csv_number(csv, view_quantity(view, q, combination));
}

static void write_extra_headings(struct csv *csv, const struct result *result) {
    for (size_t i = 0; i < result->extras.list.count; i++) {
        for (int combination = 0; combination < (result->per_rank ? 1 : OVER_RANKS_COUNT); combination++) {
            char *key = must_format("%s%s%s%s",
                                    i < result->extras.first_own ? "" : "counter:", result->extras.list.items[i].name,
                                    result->per_rank ? "" : "_", result->per_rank ? "" : combination_keys[combination]);
            csv_text(csv, key);
            free(key);
        }
    }
}

static void write_header(struct csv *csv, const struct result *result, enum measure_use use) {
    csv_verbatim(csv, use == IN_TABLE ? "on,kind,stage,name" : "on,kind,id,parent,depth,name");
    if (result->per_rank)
        csv_verbatim(csv, "rank");
    write_quantity_headings(csv, result, 0, LATE_QUANTITY);
    for (int measure = 0; !result->per_rank && measure < MEASURE_COUNT; measure++)
        if (measures[measure].use & use)
            csv_verbatim(csv, measures[measure].key);
    csv_verbatim(csv, use == IN_TABLE ? "id,visible,active" : "event_id,visible,active");
    write_extra_headings(csv, result);
    write_quantity_headings(csv, result, LATE_QUANTITY, LAST_QUANTITIES);
    if (result->extras.cycles != NONE)
        csv_verbatim(csv, measures[MEASURE_FLOPS_PER_CYCLE].key);
    write_quantity_headings(csv, result, LAST_QUANTITIES, QUANTITY_COUNT);
    csv_end_line(csv);
}

static void write_identity(struct csv *csv, const char *on, struct view view, enum measure_use use) {
    const struct row *row = view.row;
    csv_verbatim(csv, on);
    csv_verbatim(csv, row_kind_name(row));
    if (use == IN_TABLE) {
        csv_text(csv, row->depth == 2 ? view.rows->list.items[row->parent].name : row->depth == 1 ? row->name : "");
    } else {
        csv_number(csv, (double)(row - view.rows->list.items));
        if (row->parent == NONE)
            csv_verbatim(csv, "");
        else
            csv_number(csv, row->parent);
        csv_number(csv, row->depth);
    }
    csv_text(csv, row->name);
}

static void write_line(struct csv *csv, const char *on, struct view view, enum measure_use use) {
    write_identity(csv, on, view, use);
    if (view.rank != NONE)
        csv_number(csv, view.result->rank_numbers[view.rank]);
    int combinations = view.rank == NONE ? OVER_RANKS_COUNT : 1;
    write_quantities(csv, view, 0, LATE_QUANTITY);
    for (int measure = 0; view.rank == NONE && measure < MEASURE_COUNT; measure++)
        if (measures[measure].use & use)
            csv_number(csv, view_measure(view, measure));
    for (int part = 0; part < LABEL_PART_COUNT; part++)
        csv_number(csv, row_label(view.row, part));
    for (uint32_t i = 0; i < view.result->extras.list.count; i++)
        for (int combination = 0; combination < combinations; combination++)
            csv_number(csv, view_extra(view, i, combination));
    write_quantities(csv, view, LATE_QUANTITY, LAST_QUANTITIES);
    if (view.result->extras.cycles != NONE)
        csv_number(csv, view_measure(view, MEASURE_FLOPS_PER_CYCLE));
    write_quantities(csv, view, LAST_QUANTITIES, QUANTITY_COUNT);
    csv_end_line(csv);
}

static void write_rows(struct csv *csv, const char *on, const struct result *result, const struct rows *rows,
                       enum measure_use use) {
    for (size_t i = 0; i < rows->list.count; i++) {
        struct view view = {result, rows, &rows->list.items[i], NONE};
        if (!result->per_rank)
            write_line(csv, on, view, use);
        for (view.rank = 0; result->per_rank && view.rank < result->rank_count; view.rank++)
            write_line(csv, on, view, use);
    }
}

void render_summary_csv(FILE *out, const struct result *result) {
    struct csv csv = {.out = out};
    write_header(&csv, result, IN_TABLE);
    write_rows(&csv, "threads", result, &result->threads.table, IN_TABLE);
    write_rows(&csv, "devices", result, &result->devices.table, IN_TABLE);
    struct result helpers = result_of_helpers(result);
    write_rows(&csv, "helpers", &helpers, &helpers.threads.table, IN_TABLE);
}

void render_tree_csv(FILE *out, const struct result *result) {
    struct csv csv = {.out = out};
    write_header(&csv, result, IN_TREE);
    write_rows(&csv, "threads", result, &result->threads.tree, IN_TREE);
    write_rows(&csv, "devices", result, &result->devices.tree, IN_TREE);
    struct result helpers = result_of_helpers(result);
    write_rows(&csv, "helpers", &helpers, &helpers.threads.tree, IN_TREE);
}
