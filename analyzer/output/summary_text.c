/* `spur summary` as text. To fit the page, each stage has one block for time, one for work and messages, and one
 * for single calls, and more if the trace has counters; --wide puts all columns on one line. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/extra_columns.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/render.h"
#include "formats/base/must.h"

/* Bars take the room of Time^2, which then goes with the single calls. */
enum { TIME = 1, WORK = 2, WIDE = 4, CALLS = 8, SQUARES = 16 };
enum { FIXED_BLOCKS = 3 };

static const struct column columns[] = {
    {"Count", "max", STYLE_COUNT, TIME, OF_QUANTITY(CALLS, MAX)},
    {NULL, "ratio", STYLE_RATIO, TIME, OF_MEASURE(COUNT_RATIO)},
    {"Time (%s)", "max", STYLE_SECONDS, TIME, OF_QUANTITY(TIME, MAX)},
    {NULL, "ratio", STYLE_RATIO, TIME, OF_MEASURE(TIME_RATIO)},
    {NULL, "rank", STYLE_COUNT, TIME, OF_QUANTITY(TIME, MAX_RANK)},
    {NULL, "mean", STYLE_SECONDS, WIDE, OF_QUANTITY(TIME, MEAN)},
    {NULL, "min", STYLE_SECONDS, WIDE, OF_QUANTITY(TIME, MIN)},
    {"%T of", "run", STYLE_PERCENT, TIME, OF_MEASURE(GLOBAL_TIME)},
    {NULL, "stage", STYLE_PERCENT, TIME, OF_MEASURE(STAGE_TIME)},
    {"Per call", "mean", STYLE_DURATION, TIME, OF_MEASURE(CALL_MEAN)},
    {NULL, "stddev", STYLE_DURATION, TIME, OF_MEASURE(CALL_STDDEV)},
    {"Time^2", "sum s^2", STYLE_SCIENTIFIC, SQUARES, OF_QUANTITY(TIME2, SUM)},
    {"% of row", "comp", STYLE_ROUGH, TIME, OF_MEASURE(COMPUTE_SHARE)},
    {NULL, "comm", STYLE_ROUGH, TIME, OF_MEASURE(COMM_SHARE)},
    {NULL, "sync", STYLE_ROUGH, TIME, OF_MEASURE(SYNC_SHARE)},
    {NULL, "misc", STYLE_ROUGH, TIME, OF_MEASURE(MPI_OTHER_SHARE)},
    {"Mean over ranks (%s)", "self", STYLE_SECONDS, WIDE, OF_QUANTITY(SELF, MEAN)},
    {NULL, "comp", STYLE_SECONDS, WIDE, OF_QUANTITY(COMPUTE, MEAN)},
    {NULL, "comm", STYLE_SECONDS, WIDE, OF_QUANTITY(COMM, MEAN)},
    {NULL, "sync", STYLE_SECONDS, WIDE, OF_QUANTITY(SYNC, MEAN)},
    {NULL, "misc", STYLE_SECONDS, WIDE, OF_QUANTITY(MPI_OTHER, MEAN)},
    {"One call", "min", STYLE_DURATION, CALLS, OF_MEASURE(CALL_MIN)},
    {NULL, "median", STYLE_DURATION, CALLS, OF_MEASURE(CALL_MEDIAN)},
    {NULL, "95%", STYLE_DURATION, CALLS, OF_MEASURE(CALL_P95)},
    {NULL, "max", STYLE_DURATION, CALLS, OF_MEASURE(CALL_MAX)},
    {"Slowest call", "at (s)", STYLE_SECONDS, CALLS, OF_MEASURE(SLOWEST_AT)},
    {NULL, "rank", STYLE_COUNT, CALLS, OF_MEASURE(SLOWEST_RANK)},
    {NULL, "thread", STYLE_COUNT, CALLS, OF_MEASURE(SLOWEST_THREAD)},
    {"Flop", "max", STYLE_SCIENTIFIC, WORK, OF_QUANTITY(FLOPS, MAX)},
    {NULL, "ratio", STYLE_RATIO, WORK, OF_MEASURE(FLOPS_RATIO)},
    {NULL, "Mflop/s", STYLE_ROUGH, WORK, OF_MEASURE(MFLOPS)},
    {"Messages", "Mess", STYLE_COUNT, WORK, OF_MEASURE(MESSAGES)},
    {NULL, "avg bytes", STYLE_ROUGH, WORK, OF_MEASURE(MESSAGE_LENGTH)},
    {"Reduct", "per rank", STYLE_COUNT, WORK, OF_QUANTITY(REDUCTIONS, MEAN)},
    {"% of run", "%F", STYLE_ROUGH, WORK, OF_MEASURE(GLOBAL_FLOPS)},
    {NULL, "%M", STYLE_ROUGH, WORK, OF_MEASURE(GLOBAL_MESSAGES)},
    {NULL, "%L", STYLE_ROUGH, WORK, OF_MEASURE(GLOBAL_LENGTH)},
    {NULL, "%R", STYLE_ROUGH, WORK, OF_MEASURE(GLOBAL_REDUCTIONS)},
    {"% of stage", "%F", STYLE_ROUGH, WORK, OF_MEASURE(STAGE_FLOPS)},
    {NULL, "%M", STYLE_ROUGH, WORK, OF_MEASURE(STAGE_MESSAGES)},
    {NULL, "%L", STYLE_ROUGH, WORK, OF_MEASURE(STAGE_LENGTH)},
    {NULL, "%R", STYLE_ROUGH, WORK, OF_MEASURE(STAGE_REDUCTIONS)},
    {"Collective", "sent", STYLE_BYTES, WORK, OF_QUANTITY(COLLECTIVE_BYTES, SUM)},
    {"Sum over ranks", "flop^2", STYLE_SCIENTIFIC, WIDE, OF_QUANTITY(FLOPS2, SUM)},
    {NULL, "sends", STYLE_COUNT, WIDE, OF_QUANTITY(SENDS, SUM)},
    {NULL, "recvs", STYLE_COUNT, WIDE, OF_QUANTITY(RECVS, SUM)},
    {NULL, "bytes sent", STYLE_COUNT, WIDE, OF_QUANTITY(BYTES_SENT, SUM)},
    {NULL, "bytes received", STYLE_COUNT, WIDE, OF_QUANTITY(BYTES_RECEIVED, SUM)},
    {NULL, "collectives", STYLE_COUNT, WIDE, OF_QUANTITY(COLLECTIVES, SUM)},
    {NULL, "collective bytes", STYLE_COUNT, WIDE, OF_QUANTITY(COLLECTIVE_BYTES, SUM)},
};
_Static_assert(LENGTH(columns) <= GRID_FIXED_COLUMNS, "the grid needs more columns");

struct block {
    struct grid grid;
    unsigned sets; /* 0 for a block of extras */
};

/* A block leaves out the rows of which it would say nothing new. */
static bool shows(const struct block *block, struct view view) {
    for (size_t i = 0; block->sets == 0 && i < block->grid.column_count; i++)
        if (fabs(column_value(block->grid.columns[i], view)) > 0)
            return true;
    if (block->sets == 0)
        return false;
    if (block->sets == CALLS)
        return view.row->depth > 0 && view_quantity(view, QUANTITY_CALLS, OVER_RANKS_MAX) > 1;
    return block->sets != WORK || view_quantity(view, QUANTITY_FLOPS, OVER_RANKS_SUM) > 0 ||
           view_measure(view, MEASURE_MESSAGES) > 0 ||
           view_quantity(view, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM) > 0 ||
           view_quantity(view, QUANTITY_REDUCTIONS, OVER_RANKS_SUM) > 0;
}

/* Writes the children of a row. The stages come with the whole run before them. */
static void write_children(FILE *out, const struct block *block, struct view parent, const char *heading) {
    const struct row *end = parent.rows->list.items + parent.rows->list.count;
    /* A stage that is the whole run would only repeat the total. */
    size_t stage_count = 0;
    for (const struct row *row = parent.row; parent.row->depth == 0 && row < end; row++)
        stage_count += row->depth == 1;
    end = stage_count == 1 ? parent.row + 1 : end;
    bool has_headings = false;
    for (struct view view = parent; view.row < end && (view.row == parent.row || view.row->depth > parent.row->depth);
         view.row++) {
        if ((view.row->depth != parent.row->depth + 1 && view.row->depth != 0) || !shows(block, view))
            continue;
        if (!has_headings) {
            fputc('\n', out);
            grid_write_headings(out, &block->grid, heading);
        }
        has_headings = true;
        grid_write_row(out, &block->grid, view);
    }
}

/* In a narrow window a block becomes several. */
static void write_block(FILE *out, const struct block *block, struct view parent, const char *heading) {
    struct block *parts = must_allocate(2, sizeof *parts);
    parts[0] = parts[1] = *block;
    for (bool has_more = true; has_more; parts[0] = parts[1]) {
        has_more = grid_split(&parts[0].grid, &parts[1].grid);
        write_children(out, &parts[0], parent, heading);
    }
    free(parts);
}

/* Gives their number. Those of extras follow the fixed ones. */
static size_t lay_out(struct block *blocks, const struct extra_columns *extras, bool wide) {
    size_t count = wide ? 1 : FIXED_BLOCKS + extras->block_count;
    const unsigned sets[FIXED_BLOCKS] = {wide ? TIME | WORK | CALLS | WIDE : TIME, WORK, CALLS};
    unsigned with_squares = look_is_rich() ? CALLS : TIME;
    for (size_t b = 0; b < count; b++) {
        blocks[b].sets = b < FIXED_BLOCKS ? sets[b] : 0;
        blocks[b].grid.wide = wide;
        blocks[b].grid.has_bars = b == 0;
        blocks[b].grid.all_ranks_only = blocks[b].sets == CALLS;
        grid_choose(&blocks[b].grid, columns, LENGTH(columns),
                    blocks[b].sets | (blocks[b].sets & with_squares ? SQUARES : 0));
    }
    for (const struct column *column = extras->list.items; column < extras->list.items + extras->list.count; column++)
        if (wide || column->sets != BLOCK_ONLY_WIDE)
            grid_add(&blocks[wide ? 0 : FIXED_BLOCKS + column->sets].grid, column);
    return count;
}

/* `whose` comes before each title. */
static void write_profile(FILE *out, const struct result *result, const struct profile *profile, const char *whose,
                          bool wide) {
    const struct rows *rows = &profile->table;
    bool devices = profile == &result->devices;
    struct extra_columns extras = extra_columns_of(result);
    struct block *blocks = must_allocate(FIXED_BLOCKS + extras.block_count, sizeof *blocks);
    size_t block_count = lay_out(blocks, &extras, wide);
    for (size_t b = 0; b < block_count; b++) {
        blocks[b].grid.time_unit = profile_time_unit(result, profile);
        for (size_t i = 0; i < rows->list.count; i++)
            grid_measure(&blocks[b].grid, (struct view){result, rows, &rows->list.items[i], NONE});
    }
    for (size_t i = 0; i < rows->list.count; i++) {
        const struct row *row = &rows->list.items[i];
        if (i + 1 == rows->list.count || row[1].depth <= row->depth)
            continue;
        const char *callers = row->depth > 0 ? result->selection.callers : NULL;
        char *title = row->depth == 0 ? must_copy(devices ? "Stages on device streams" : "Stages")
                      : callers       ? must_format("%s in %s, by its callers", callers, row->name)
                                      : must_format("%s in %s", devices ? "Device events" : "Events", row->name);
        write_title(out, whose, title);
        free(title);
        for (size_t b = 0; b < block_count; b++)
            write_block(out, &blocks[b], (struct view){result, rows, row, NONE},
                        callers      ? "Called by"
                        : row->depth ? "Event"
                                     : "Stage");
        if (row->depth == 1)
            write_settings(out, (struct view){result, rows, row, NONE}, wide);
    }
    free(blocks);
    extra_columns_free(&extras);
}

static void write_legend(FILE *out, const struct result *result, bool wide) {
    write_title(out, "Legend", "");
    text_paragraph(
        out, "max        ",
        "On the rank with the most; \"rank\" names the slowest. \"ratio\" is max / min over ranks, or - if one "
        "has none. An event includes the events inside it. A stage excludes other stages, so stages add up "
        "to the total.");
    text_paragraph(out, "% of run   ",
                   "The row's sum over ranks, as a percentage of the whole run's: of time (%T), flops (%F), messages "
                   "(%M), message bytes (%L) or reductions (%R).");
    text_paragraph(out, "% of stage ",
                   "The part of the row that lay in its stage, as a percentage of that stage's sum.");
    write_split_legend(out, result, &result->threads.table);
    text_paragraph(out, "Per call   ", "Over all calls on all ranks. Time^2 is the sum of the calls' squared times.");
    write_spread_legend(out);
    if (rows_have_other(&result->threads.table))
        text_paragraph(out, "other      ",
                       "All that is cut or hidden. The time of one inside another counts once. --all shows them.");
    text_paragraph(out, "Mess       ",
                   "(sends + receives) / 2 over all ranks, so a message counts half where it is sent and half where it "
                   "arrives. Mflop/s is the flops of all ranks over the max time.");
    if (rows_have(&result->threads.table, QUANTITY_COLLECTIVE_BYTES))
        text_paragraph(out, "Collective ",
                       "What all ranks sent in collective operations, with each block counted once for every rank that "
                       "it reaches. Mess, %M and %L are of point-to-point messages only.");
    write_extras_legend(out, result, wide);
}

void render_summary_text(FILE *out, const struct result *result, bool wide) {
    write_run_lines(out, result);
    write_share_lines(out, result);
    write_profile(out, result, &result->threads, "", wide);
    write_profile(out, result, &result->devices, "", wide);
    struct result helpers = result_of_helpers(result);
    write_profile(out, &helpers, &helpers.threads, "Helpers: ", wide);
    write_legend(out, result, wide);
}
