/* Columns by known counter, and one or two for each of the program's own. */
#include "analyzer/output/extra_columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/table.h"
#include "formats/base/must.h"

enum { OWN_PER_BLOCK = 3, LONGEST_OWN_HEADING = 24 };

#define OF_KNOWN(name, over_ranks) FROM_KNOWN, KNOWN_##name, OVER_RANKS_##over_ranks

static const struct column constant_columns[] = {
    {"Registered", "id", STYLE_COUNT, BLOCK_ONLY_WIDE, FROM_LABEL, LABEL_ID, OVER_RANKS_MAX},
    {NULL, "visible", STYLE_COUNT, BLOCK_ONLY_WIDE, FROM_LABEL, LABEL_VISIBLE, OVER_RANKS_MAX},
    {NULL, "active", STYLE_COUNT, BLOCK_ONLY_WIDE, FROM_LABEL, LABEL_ACTIVE, OVER_RANKS_MAX},
    {"Recursion", "depth", STYLE_COUNT, BLOCK_ONLY_WIDE, FROM_EXTRA, RECURSION_EXTRA, OVER_RANKS_MAX},
};

/* A block is there if the trace has any of its counters. */
static const struct column known_columns[] = {
    {"PETSc's counts, summed", "messages", STYLE_COUNT, BLOCK_ONLY_WIDE, OF_KNOWN(PETSC_MESSAGES, SUM)},
    {NULL, "bytes", STYLE_COUNT, BLOCK_ONLY_WIDE, OF_KNOWN(PETSC_MESSAGE_BYTES, SUM)},
    {NULL, "reductions", STYLE_COUNT, BLOCK_ONLY_WIDE, OF_KNOWN(PETSC_REDUCTIONS, SUM)},
    {"Memory, sum over ranks", "resident", STYLE_BYTES, BLOCK_MEMORY, OF_KNOWN(MEM_INCREASE, SUM)},
    {NULL, "kept", STYLE_BYTES, BLOCK_MEMORY, OF_KNOWN(MALLOC_SPACE, SUM)},
    {NULL, "high-water", STYLE_BYTES, BLOCK_MEMORY, OF_KNOWN(MALLOC_INCREASE, SUM)},
    {NULL, "temporary", STYLE_BYTES, BLOCK_MEMORY, OF_KNOWN(MALLOC_PEAK, SUM)},
    {"On the GPU", "flop", STYLE_SCIENTIFIC, BLOCK_GPU, OF_KNOWN(GPU_FLOPS, SUM)},
    {NULL, "%F", STYLE_ROUGH, BLOCK_GPU, OF_MEASURE(GPU_FLOPS_SHARE)},
    {NULL, "max (s)", STYLE_SECONDS, BLOCK_GPU, OF_KNOWN(GPU_TIME, MAX)},
    {NULL, "Mflop/s", STYLE_ROUGH, BLOCK_GPU, OF_MEASURE(GPU_MFLOPS)},
    {"CPU to GPU, per rank", "copies", STYLE_COUNT, BLOCK_GPU, OF_KNOWN(CPU_TO_GPU_COUNT, MEAN)},
    {NULL, "size", STYLE_BYTES, BLOCK_GPU, OF_KNOWN(CPU_TO_GPU_BYTES, MEAN)},
    {"GPU to CPU, per rank", "copies", STYLE_COUNT, BLOCK_GPU, OF_KNOWN(GPU_TO_CPU_COUNT, MEAN)},
    {NULL, "size", STYLE_BYTES, BLOCK_GPU, OF_KNOWN(GPU_TO_CPU_BYTES, MEAN)},
};

static bool has_block(const struct result *result, unsigned block) {
    for (const struct column *column = known_columns; column < known_columns + LENGTH(known_columns); column++)
        if (column->sets == block && column->source == FROM_KNOWN && result->extras.of_known[column->index] != NONE)
            return true;
    return false;
}

static char *heading_of(const struct extra *extra) {
    char *whole = *extra->unit ? must_format("%s (%s)", extra->name, extra->unit) : must_copy(extra->name);
    char *heading = text_harmless(whole);
    free(whole);
    for (size_t width = LONGEST_OWN_HEADING;
         width > 3 && (text_width(heading) > width || strlen(heading) >= sizeof(struct number_text)); width--)
        text_shorten(heading, width);
    return heading;
}

struct extra_columns extra_columns_of(const struct result *result) {
    struct extra_columns columns = {.block_count = BLOCK_FIRST_OWN};
    const struct extras *extras = &result->extras;
    for (size_t i = 0; i < LENGTH(constant_columns); i++)
        *MUST_ADD(&columns.list) = constant_columns[i];
    for (size_t i = 0; i < LENGTH(known_columns); i++)
        if (has_block(result, known_columns[i].sets))
            *MUST_ADD(&columns.list) = known_columns[i];
    for (uint32_t i = extras->first_own; i < extras->list.count; i++) {
        unsigned block = BLOCK_FIRST_OWN + (i - extras->first_own) / OWN_PER_BLOCK;
        char *heading = *MUST_ADD(&columns.headings) = heading_of(&extras->list.items[i]);
        *MUST_ADD(&columns.list) =
            (struct column){heading, "sum", STYLE_AMOUNT, block, FROM_EXTRA, (int)i, OVER_RANKS_SUM};
        *MUST_ADD(&columns.list) =
            (struct column){NULL, "max", STYLE_AMOUNT, block, FROM_EXTRA, (int)i, OVER_RANKS_MAX};
        if (i == extras->cycles)
            *MUST_ADD(&columns.list) =
                (struct column){NULL, "flop/cycle", STYLE_FACTOR, block, OF_MEASURE(FLOPS_PER_CYCLE)};
        columns.block_count = block + 1;
    }
    return columns;
}

void extra_columns_free(struct extra_columns *columns) {
    for (size_t i = 0; i < columns->headings.count; i++)
        free(columns->headings.items[i]);
    free(columns->headings.items);
    free(columns->list.items);
}

void write_settings(FILE *out, struct view stage, bool wide) {
    struct text_table table = {.column_count = 3};
    struct view view = stage;
    for (view.row++; view.row < stage.rows->list.items + stage.rows->list.count && view.row->depth == 2; view.row++) {
        for (int field = 0; field < SETTINGS_PER_EVENT; field++) {
            double dof = view_known(view, KNOWN_DOF0 + field, OVER_RANKS_MAX);
            double error = view_known(view, KNOWN_ERROR0 + field, OVER_RANKS_MAX);
            if (isnan(dof) && isnan(error))
                continue;
            if (table.cells.count == 0)
                table_add_headings(&table, "field|max dof|max error|Event");
            table_add_number(&table, field, STYLE_COUNT);
            table_add_number(&table, dof, STYLE_AMOUNT);
            table_add_number(&table, error, STYLE_AMOUNT);
            table_add(&table, view.row->name);
        }
    }
    if (table.cells.count > 0)
        fputc('\n', out);
    table_write(out, &table, wide);
}

void write_extras_legend(FILE *out, const struct result *result, bool wide) {
    if (wide && has_block(result, BLOCK_ONLY_WIDE))
        text_paragraph(out, "PETSc's    ",
                       "What PETSc counted itself: sends plus receives, their bytes, and most collectives. `--style "
                       "petsc` shows them as -log_view does.");
    if (has_block(result, BLOCK_MEMORY))
        text_paragraph(out, "Memory     ",
                       "Growth over all calls of resident memory, of allocated bytes (kept), and of the most that the "
                       "process ever had allocated (high-water). Temporary is the most that one call had allocated "
                       "beyond what it ended with.");
    if (has_block(result, BLOCK_GPU))
        text_paragraph(out, "On the GPU ",
                       "As the program reported it. %F is the GPU's share of the row's flops, and Mflop/s is the GPU "
                       "flops of all ranks over the max GPU time.");
}
