/* `spur tree` as text. */
#include "analyzer/output/extra_columns.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/render.h"

enum { USUAL = 1, WIDE = 2, NARROW = 4 };
enum { NARROW_COLUMNS = 104 };

static const struct column columns[] = {
    {"% of", "parent", STYLE_PERCENT, USUAL | NARROW, OF_MEASURE(PARENT_TIME)},
    {NULL, "total", STYLE_PERCENT, USUAL | NARROW, OF_MEASURE(GLOBAL_TIME)},
    {"Self", "%", STYLE_PERCENT, USUAL, OF_MEASURE(SELF_SHARE)},
    {"Mean", "calls", STYLE_COUNT, USUAL, OF_QUANTITY(CALLS, MEAN)},
    {"Mean (%s)", "total", STYLE_SECONDS, USUAL | NARROW, OF_QUANTITY(TIME, MEAN)},
    {NULL, "self", STYLE_SECONDS, USUAL | NARROW, OF_QUANTITY(SELF, MEAN)},
    {"% of row", "comp", STYLE_ROUGH, USUAL, OF_MEASURE(COMPUTE_SHARE)},
    {NULL, "comm", STYLE_ROUGH, USUAL, OF_MEASURE(COMM_SHARE)},
    {NULL, "sync", STYLE_ROUGH, USUAL, OF_MEASURE(SYNC_SHARE)},
    {NULL, "misc", STYLE_ROUGH, USUAL, OF_MEASURE(MPI_OTHER_SHARE)},
    {"Slowest (%s)", "total", STYLE_SECONDS, WIDE, OF_QUANTITY(TIME, MAX)},
    {NULL, "rank", STYLE_COUNT, WIDE, OF_QUANTITY(TIME, MAX_RANK)},
    {"Per call", "mean", STYLE_DURATION, WIDE, OF_MEASURE(CALL_MEAN)},
    {NULL, "stddev", STYLE_DURATION, WIDE, OF_MEASURE(CALL_STDDEV)},
    {"One call", "min", STYLE_DURATION, WIDE, OF_MEASURE(CALL_MIN)},
    {NULL, "median", STYLE_DURATION, WIDE, OF_MEASURE(CALL_MEDIAN)},
    {NULL, "95%", STYLE_DURATION, WIDE, OF_MEASURE(CALL_P95)},
    {NULL, "max", STYLE_DURATION, WIDE, OF_MEASURE(CALL_MAX)},
    {"Slowest call", "at (s)", STYLE_SECONDS, WIDE, OF_MEASURE(SLOWEST_AT)},
    {NULL, "rank", STYLE_COUNT, WIDE, OF_MEASURE(SLOWEST_RANK)},
    {NULL, "thread", STYLE_COUNT, WIDE, OF_MEASURE(SLOWEST_THREAD)},
    {"Mean over ranks", "flop", STYLE_SCIENTIFIC, WIDE, OF_QUANTITY(FLOPS, MEAN)},
    {NULL, "sends", STYLE_COUNT, WIDE, OF_QUANTITY(SENDS, MEAN)},
    {NULL, "bytes sent", STYLE_ROUGH, WIDE, OF_QUANTITY(BYTES_SENT, MEAN)},
    {NULL, "collective bytes", STYLE_ROUGH, WIDE, OF_QUANTITY(COLLECTIVE_BYTES, MEAN)},
    {NULL, "reductions", STYLE_COUNT, WIDE, OF_QUANTITY(REDUCTIONS, MEAN)},
};

static void write_tree(FILE *out, const struct result *result, const struct profile *profile, bool wide) {
    const struct rows *rows = &profile->tree;
    if (rows->list.count == 0)
        return;
    struct grid grid = {
        .time_unit = profile_time_unit(result, profile), .names_last = true, .wide = wide, .has_bars = true};
    bool is_narrow = !wide && look_columns() < NARROW_COLUMNS;
    grid_choose(&grid, columns, LENGTH(columns), wide ? USUAL | WIDE : is_narrow ? NARROW : USUAL);
    struct extra_columns extras = extra_columns_of(result);
    for (size_t i = 0; wide && i < extras.list.count; i++)
        grid_add(&grid, &extras.list.items[i]);
    for (size_t i = 0; i < rows->list.count; i++)
        grid_measure(&grid, (struct view){result, rows, &rows->list.items[i], NONE});
    is_narrow |= grid_split(&grid, NULL);
    fputc('\n', out);
    grid_write_headings(out, &grid,
                        profile == &result->devices ? "Call path on device streams"
                        : result->selection.callers ? "Event, and under each line its callers"
                                                    : "Call path");
    for (size_t i = 0; i < rows->list.count; i++)
        grid_write_row(out, &grid, (struct view){result, rows, &rows->list.items[i], NONE});
    if (is_narrow)
        text_paragraph(out, "", NARROW_WINDOW_TEXT);
    extra_columns_free(&extras);
}

void render_tree_text(FILE *out, const struct result *result, bool wide) {
    write_run_lines(out, result);
    write_tree(out, result, &result->threads, wide);
    write_tree(out, result, &result->devices, wide);
    struct result helpers = result_of_helpers(result);
    if (helpers.rank_count > 0)
        write_title(out, "Helpers, with means over those", "");
    write_tree(out, &helpers, &helpers.threads, wide);
    fputc('\n', out);
    text_paragraph(
        out, "Mean       ",
        result->selection.callers
            ? "Over all ranks, where a rank without the call path counts as 0. Every line has the figures of "
              "the event itself, for those of its calls that came by way of these callers."
            : "Over all ranks, where a rank without the call path counts as 0. A path's total is its self time "
              "plus the totals of the paths under it.");
    text_paragraph(out, "% of       ", "The path's total, as a percentage of its parent's, and of the whole run's.");
    text_paragraph(out, "Self %     ", "The path's self time, as a percentage of its own total.");
    write_split_legend(out, result, &result->threads.tree);
    if (wide) {
        write_spread_legend(out);
        write_extras_legend(out, result, wide);
    }
    if (rows_have_other(&result->threads.tree))
        text_paragraph(
            out, "other      ",
            "The sum of the paths that are not shown, all of which counts as its self time. --all shows them.");
}
