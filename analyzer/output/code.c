/* Frames, and the tables of functions, call sites and libraries that `spur summary` has. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/render.h"
#include "analyzer/output/text.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

static void place_columns(struct scan *scan, struct code_place place, unsigned only) {
    const struct definitions *definitions = scan->result->code.definitions;
    const struct code_frame *frame =
        scan_has_row(scan) && place.frame != NONE ? &scan->result->code.frames.items[place.frame] : NULL;
    bool has_file = frame && frame->line != NONE;
    COLUMN(scan, "function", TEXT, frame ? definitions->functions.items[frame->function].name : NULL, .only = only,
           .is_nullable = only != 0);
    COLUMN(scan, "object", TEXT, frame ? definitions->functions.items[frame->function].object : NULL, .only = only,
           .is_nullable = only != 0, .help = "Its program, library or script.");
    COLUMN_IF(scan, has_file, "file", TEXT, definitions->lines.items[frame->line].file, .only = only);
    COLUMN_IF(scan, has_file && place.has_line, "line", WHOLE, definitions->lines.items[frame->line].number,
              .only = only);
}

static void frame_columns(struct scan *scan) {
    place_columns(scan, scan_has_row(scan) ? *(const struct code_place *)scan->item : (struct code_place){NONE, false},
                  0);
}

static struct cell frames_from(const struct code *code, struct code_place place, size_t most) {
    VECTOR(struct code_place) frames = {0};
    for (; place.frame != NONE && frames.count < most; place.frame = code->frames.items[place.frame].caller)
        *MUST_ADD(&frames) = place;
    return own_rows(ROWS_OF(frames));
}

void stack_column(struct scan *scan, uint32_t frame) {
    COLUMN(scan, "stack", LIST, frames_from(&scan->result->code, (struct code_place){frame, true}, SIZE_MAX),
           .rows = frame_columns, .help = "The callers, the innermost first. Empty where they are not known.");
}

void code_column(struct scan *scan, struct code_place place) {
    COLUMN_IF(scan, place.frame != NONE, "code", OBJECT, frames_from(&scan->result->code, place, 1),
              .rows = frame_columns,
              .help = "The function in which the time was spent. Its line is the one with the most.");
}

static enum code_table_kind kind_of(const struct scan *scan) {
    return scan->context ? *(const enum code_table_kind *)scan->context : BY_FUNCTION;
}

static char *label_of(const struct scan *scan, const struct code_row *row) {
    const struct code *code = &scan->result->code;
    if (scan->rank != NONE)
        return must_format("  rank %" PRIu32, scan->result->rank_numbers[scan->rank]);
    if (row->hidden_count > 0)
        return must_format(OTHER_NAME " (%" PRIu32 " more)", row->hidden_count);
    if (row->frame == NONE || (row->name && row->library == LIBRARY_OPENMP))
        return must_copy(row->name ? row->name : UNSAMPLED_NAME);
    char *function = code_text(code, row->frame, row->name != NULL);
    char *label = row->name ? must_format("%s from %s", row->name, function)
                            : must_format("%s%s", row->samples ? "" : UNSAMPLED_NAME " between calls under ", function);
    free(function);
    return label;
}

/* The sum of the rows that were cut has no figures by rank. */
static double figure_of(const struct scan *scan, struct statistic statistic, enum unit unit,
                        enum combination combination) {
    const struct code_row *row = scan->item;
    if (scan->rank != NONE)
        return statistic_of_rank(scan->result, statistic, unit, scan->rank);
    return row->hidden_count > 0 && combination != OVER_RANKS_MEAN && combination != OVER_RANKS_SUM
               ? NAN
               : statistic_value(scan->result, statistic, unit, combination);
}

static void statistic_column(struct scan *scan, const char *key, struct statistic statistic, enum unit unit) {
    const struct code_row *row = scan->item;
    bool is_sync = strcmp(key, quantities[QUANTITY_SYNC].key) == 0;
    bool is_known = !is_sync || !scan->result->lacks_waits;
    STATISTIC(scan, is_known && row->hidden_count == 0, statistic, unit, .key = key, .only = IN_JSON | IN_CSV,
              .is_optional = is_sync);
    if (GROUP(scan, is_known && row->hidden_count > 0, .key = key, .name = "sums", .only = IN_JSON,
              .is_optional = is_sync)) {
        COLUMN(scan, "mean", NUMBER, figure_of(scan, statistic, unit, OVER_RANKS_MEAN));
        COLUMN(scan, "sum", NUMBER, figure_of(scan, statistic, unit, OVER_RANKS_SUM));
        group_end(scan);
    }
}

/* What all three have. False if the row is left out. */
static bool time_columns(struct scan *scan, bool is_estimate) {
    const struct result *result = scan->result;
    const struct code_row *row = scan_has_row(scan) ? scan->item : &(struct code_row){0};
    if (SKIP_IF(scan, scan->rank != NONE && row->hidden_count > 0))
        return false;
    bool is_whole = scan->rank == NONE;
    if (scan_is_by_rank(scan))
        COLUMN(scan, "rank", WHOLE, result->rank_numbers[scan->rank], .only = IN_CSV);
    COLUMN_IF(scan, row->hidden_count > 0, "hidden", WHOLE, row->hidden_count, .only = IN_JSON,
              .help = "How many rows it sums.");
    COLUMN(scan, "percent", NUMBER,
           is_whole ? percent_of((double)row->ticks.sum.whole, result->code_tables.all_ticks) : NAN, "% of time",
           STYLE_PERCENT, .bar = is_estimate ? BAR_COMPUTE : BAR_COMM);
    statistic_column(scan, "time_s", row->ticks, UNIT_TICKS);
    COLUMN(scan, "mean_s", NUMBER, figure_of(scan, row->ticks, UNIT_TICKS, OVER_RANKS_MEAN), "mean (s)", STYLE_SECONDS,
           .only = IN_TEXT);
    if (is_estimate) {
        COLUMN(scan, "margin_s", NUMBER,
               row->samples && is_whole
                   ? result_real_seconds(result, code_row_margin_ticks(&result->code_tables, row)) / result->rank_count
                   : NAN,
               "+- (s)", STYLE_SECONDS, "By how much the mean may be off, 19 times in 20. null without samples.");
        COLUMN(scan, "samples", WHOLE, row->samples, .only = IN_JSON | IN_CSV);
    }
    if (scan->format == FORMAT_TEXT && result->rank_count > 1 && !(is_estimate && result->is_partly_sampled)) {
        COLUMN(scan, "max_to_mean", NUMBER,
               WHEN(is_whole, figure_of(scan, row->ticks, UNIT_TICKS, OVER_RANKS_MAX) /
                                  figure_of(scan, row->ticks, UNIT_TICKS, OVER_RANKS_MEAN)),
               "max/mean", STYLE_FACTOR);
        COLUMN(scan, "max_rank", WHOLE, WHEN(is_whole, figure_of(scan, row->ticks, UNIT_TICKS, OVER_RANKS_MAX_RANK)),
               "rank", STYLE_COUNT);
    }
    return true;
}

static void label_column(struct scan *scan) {
    static const char *const headings[] = {"Function", "MPI call, by its caller", "Library"};
    bool has_others = kind_of(scan) == BY_SITE && scan->result->code_tables.has_other_calls;
    COLUMN(scan, "label", TEXT, own_text(label_of(scan, scan->item)),
           has_others ? "Call, by its caller" : headings[kind_of(scan)], .only = IN_TEXT, .is_label = true);
}

static void function_columns(struct scan *scan) {
    const struct code_row *row = scan->item;
    place_columns(scan, (struct code_place){scan_has_row(scan) ? row->frame : NONE, false}, IN_JSON | IN_CSV);
    COLUMN(scan, "code_from", TEXT, row->samples ? "samples" : "calls", .only = IN_JSON | IN_CSV,
           .help =
               "With \"calls\", the time has no samples, and lay between MPI calls that came through the function.");
    if (time_columns(scan, true))
        label_column(scan);
}

static void site_columns(struct scan *scan) {
    const struct code_row *row = scan_has_row(scan) ? scan->item : &(struct code_row){0};
    COLUMN(scan, "name", TEXT, row->name, .only = IN_JSON | IN_CSV);
    place_columns(scan, (struct code_place){row->frame, true}, IN_JSON | IN_CSV);
    if (!time_columns(scan, false))
        return;
    statistic_column(scan, "sync_s", row->sync_ticks, UNIT_TICKS);
    statistic_column(scan, "count", row->calls, UNIT_NUMBER);
    statistic_column(scan, "bytes", row->bytes, UNIT_NUMBER);
    COLUMN(scan, "sync_percent", NUMBER,
           scan->result->lacks_waits ? NAN
                                     : percent_of(figure_of(scan, row->sync_ticks, UNIT_TICKS, OVER_RANKS_SUM),
                                                  figure_of(scan, row->ticks, UNIT_TICKS, OVER_RANKS_SUM)),
           "sync %", STYLE_PERCENT, .only = IN_TEXT);
    COLUMN(scan, "calls", NUMBER, figure_of(scan, row->calls, UNIT_NUMBER, OVER_RANKS_SUM), "calls", STYLE_COUNT,
           .only = IN_TEXT);
    COLUMN(scan, "sent_bytes", NUMBER, figure_of(scan, row->bytes, UNIT_NUMBER, OVER_RANKS_SUM), "sent", STYLE_BYTES,
           .only = IN_TEXT);
    label_column(scan);
}

static void library_columns(struct scan *scan) {
    const struct code_row *row = scan->item;
    COLUMN(scan, "name", TEXT, row->name, .only = IN_JSON | IN_CSV);
    if (time_columns(scan, true))
        label_column(scan);
}

static struct result_table table_of(const struct result *result, enum code_table_kind kind) {
    static const enum code_table_kind kinds[] = {BY_FUNCTION, BY_SITE, BY_LIBRARY};
    static void (*const columns[])(struct scan *) = {function_columns, site_columns, library_columns};
    struct result_table table =
        table_with(columns[kind], result, &kinds[kind], ROWS_OF(result->code_tables.of[kind].rows));
    table.is_by_rank = true;
    return table;
}

void code_table_columns(struct scan *scan) {
    COLUMN(scan, "functions", LIST, table_of(scan->result, BY_FUNCTION), .rows = function_columns, .is_optional = true,
           .help = "The time outside MPI calls, estimated. A row without samples is of the code between calls under "
                   "its function.");
    COLUMN(scan, "call_sites", LIST, table_of(scan->result, BY_SITE), .rows = site_columns, .is_optional = true);
    COLUMN(scan, "libraries", LIST, table_of(scan->result, BY_LIBRARY), .rows = library_columns, .is_optional = true);
}

void write_code_table(FILE *out, const struct result *result, enum code_table_kind kind, bool wide) {
    static const char *const titles[] = {"Functions, estimated", "MPI calls by call site", "Libraries, estimated"};
    if (result->code_tables.of[kind].rows.count == 0)
        return;
    write_title(out,
                kind == BY_SITE && result->code_tables.has_other_calls ? "Calls of MPI, threads and I/O by call site"
                                                                       : titles[kind],
                "");
    text_write_table(out, table_of(result, kind), "*", TEXT_KEEPS_BEGINNINGS | (wide ? TEXT_WIDE : 0));
}

void write_code_legend(FILE *out, const struct result *result) {
    if (result->code_tables.of[BY_LIBRARY].rows.count == 0)
        return;
    text_paragraph(
        out, "Function   ",
        "Its own time outside recorded calls, with that of the C library, BLAS, Python and the like under it, "
        "summed over a rank's threads. It comes from samples, and is right to within +-, 19 times in 20.");
    text_paragraph(
        out, "no samples ",
        "Time in which a thread slept, was blocked, had no core or was not sampled. It is put under the innermost "
        "function "
        "that the recorded calls before and after it share, though it may lie in one of that function's callers.");
}

void render_code_table(FILE *out, enum output_format format, const struct result *result, enum code_table_kind kind,
                       bool wide) {
    if (format == FORMAT_JSON) {
        write_profile_data(out, format, result, false);
    } else if (format == FORMAT_CSV) {
        csv_write(out, table_of(result, kind), "*", true);
    } else {
        write_run_lines(out, result);
        write_code_table(out, result, kind, wide);
        if (legend_begin(out))
            write_code_legend(out, result);
    }
}
