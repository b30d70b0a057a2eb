/* The rows of `spur summary` and `spur tree` as a table, and both commands as JSON and CSV. The columns follow from
 * QUANTITIES, from MEASURES and from the trace's counters. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/symbols/readable.h"

enum { MAX_INDENTED_DEPTH = 16 };

static const char csv_order[] = "on kind on..name rank count..unfinished call_mean_s..slowest_thread gpu_mflops_per_s "
                                "gpu_flops_percent id event_id visible..counters throttled flops_per_cycle "
                                "collective_bytes idle_s idle_percent *";

static struct view view_of(const struct scan *scan) {
    return (struct view){scan->result, scan->context, scan->item, scan->rank};
}

static char *label_of(struct view view, bool is_tree) {
    const struct row *row = view.row;
    uint32_t depth = is_tree ? row->depth : 0;
    int indent = 2 * (int)earlier(depth, MAX_INDENTED_DEPTH);
    const char *star = view_quantity(view, QUANTITY_UNFINISHED, OVER_RANKS_SUM) > 0 ? " *" : "";
    if (view.rank != NONE)
        return must_format("%*s  rank %" PRIu32 "%s", indent, "", view.result->rank_numbers[view.rank], star);
    char level[16] = "";
    if (depth > MAX_INDENTED_DEPTH)
        (void)snprintf(level, sizeof level, "[%" PRIu32 "] ", depth);
    if (row->key == OTHER_KEY)
        return must_format("%*s%s" OTHER_NAME " (%" PRIu32 " more)%s", indent, "", level, row->hidden_count, star);
    return must_format("%*s%s%s%s%s%s", indent, "", level,
                       row_sum(row, QUANTITY_THROTTLED) > 0 && !row_is_other(row) && row->kind != REGION_FUNCTION ? "~ "
                                                                                                                  : "",
                       row->kind == REGION_FUNCTION ? readable_without_namespaces(row->name) : row->name,
                       depth > 0 && row->kind == REGION_STAGE && !row_is_other(row) ? " (stage)"
                       : row->kind == REGION_FUNCTION                               ? ESTIMATE_MARK
                                                                                    : "",
                       star);
}

/* A bar is as long as the row's share of the run. */
static void bar_columns(struct scan *scan) {
    static const char *const keys[BAR_PARTS] = {"bar_compute", "bar_comm",      "bar_sync",
                                                "bar_io",      "bar_mpi_other", "bar_idle"};
    static const enum measure shares[BAR_PARTS] = {MEASURE_COMPUTE_SHARE, MEASURE_COMM_SHARE,      MEASURE_SYNC_SHARE,
                                                   MEASURE_IO_SHARE,      MEASURE_MPI_OTHER_SHARE, MEASURE_IDLE_SHARE};
    for (int part = 0; part < BAR_PARTS; part++)
        COLUMN(scan, keys[part], NUMBER,
               view_measure(view_of(scan), MEASURE_GLOBAL_TIME) * view_measure(view_of(scan), shares[part]) / 100,
               .bar = BAR_COMPUTE + part, .only = IN_TEXT);
}

/* The program's own counters have a group to themselves, so that their names cannot clash with spur's. */
static void extra_columns(struct scan *scan, bool own) {
    const struct extras *extras = &scan->result->extras;
    for (uint32_t i = own ? extras->first_own : 0; i < (own ? extras->list.count : extras->first_own); i++)
        STATISTIC(scan, view_has_extra(view_of(scan), i), row_extra(scan->item, i), UNIT_REAL,
                  .key = extras->list.items[i].name, .prefix = own ? "counter:" : NULL,
                  .unit = extras->list.items[i].unit);
    STATISTIC(scan, false, (struct statistic){0}, UNIT_REAL, .key = ANY_KEY, .only = IN_JSON);
}

/* Text may pick any of the figures. */
static void figure_columns(struct scan *scan, enum measure_use use) {
    const struct result *result = scan->result;
    const struct row *row = scan->item;
    unsigned in_csv = scan_is_by_rank(scan) ? 0 : IN_CSV;
    for (int q = 0; q < QUANTITY_COUNT; q++)
        STATISTIC(
            scan, (q != QUANTITY_SYNC || !result->lacks_waits) && (q != QUANTITY_CALLS || row->kind != REGION_FUNCTION),
            row_statistic(row, q), quantities[q].unit, .key = quantities[q].key, .is_optional = q == QUANTITY_SYNC);
    for (int m = 0; m < MEASURE_COUNT; m++) {
        if (measures[m].use == WITH_CYCLES)
            COLUMN_IF(scan, result->extras.cycles != NONE, measures[m].key, NUMBER, view_measure(view_of(scan), m),
                      .only = IN_TEXT | IN_JSON | (result->extras.cycles != NONE ? IN_CSV : 0));
        else
            COLUMN(scan, measures[m].key, NUMBER, view_measure(view_of(scan), m),
                   .only = IN_TEXT | (measures[m].use & use ? IN_JSON | in_csv : 0));
    }
    COLUMN_IF(scan, true, "call_noise_s", NUMBER, view_call_noise_s(view_of(scan)), .only = IN_JSON,
              .help = "The standard deviation of calls within their own rank and call path.");
    bool has_id = scan_has_row(scan) && row->label.has_id && (scan->format != FORMAT_TEXT || scan->rank == NONE);
    COLUMN_IF(scan, has_id, "id", WHOLE, row->label.id,
              .name = use == IN_TREE && scan->format == FORMAT_CSV ? "event_id" : NULL);
    COLUMN_IF(scan, has_id, "visible", FLAG, (bool)!row->label.is_hidden);
    COLUMN_IF(scan, has_id, "active", FLAG, (bool)!row->label.is_paused);
    extra_columns(scan, false);
    if (GROUP(scan, result->extras.first_own < result->extras.list.count, .key = "counters", .is_optional = true)) {
        extra_columns(scan, true);
        group_end(scan);
    }
}

static const char *whose(struct view view, const struct rows *of_devices) {
    return view.rows == of_devices ? "devices" : view.result->is_of_helpers ? "helpers" : "threads";
}

static void row_columns(struct scan *scan, enum measure_use use) {
    const struct row *row = scan->item;
    COLUMN(scan, "name", TEXT, row->name);
    COLUMN(scan, "kind", TEXT, row_kind_name(row));
    if (scan_is_by_rank(scan))
        COLUMN(scan, "rank", WHOLE, scan->result->rank_numbers[scan->rank], .only = IN_CSV);
    COLUMN_IF(scan, row->key == OTHER_KEY, "hidden", WHOLE, row->hidden_count, .only = IN_JSON,
              .help = "How many rows it sums.");
    COLUMN(scan, "label", TEXT, own_text(label_of(view_of(scan), use == IN_TREE)), .only = IN_TEXT, .is_label = true);
    bar_columns(scan);
    figure_columns(scan, use);
}

static void table_columns(struct scan *scan) {
    const struct rows *rows = scan->context;
    const struct row *row = scan->item;
    COLUMN(scan, "on", TEXT, whose(view_of(scan), &scan->result->devices.table), .only = IN_CSV);
    COLUMN(scan, "stage", TEXT, WHEN(row->depth > 0, row->depth == 1 ? row->name : rows->list.items[row->parent].name),
           .only = IN_CSV);
    row_columns(scan, IN_TABLE);
    COLUMN_IF(scan, row->depth == 1, "events", CHILDREN, (uint32_t)0);
}

static void tree_columns(struct scan *scan) {
    const struct row *row = scan->item;
    COLUMN(scan, "on", TEXT, whose(view_of(scan), &scan->result->devices.tree), .only = IN_CSV);
    COLUMN(scan, "id", WHOLE, scan->index, .only = IN_CSV);
    COLUMN(scan, "parent", WHOLE, row->parent, .only = IN_CSV);
    COLUMN(scan, "depth", WHOLE, row->depth, .only = IN_CSV);
    row_columns(scan, IN_TREE);
    COLUMN_IF(scan, row->kind == REGION_FUNCTION, "estimated", FLAG, (bool)true, .only = IN_JSON,
              .help = "Its time outside the calls under it comes from samples.");
    COLUMN(scan, "children", CHILDREN, row->depth);
}

struct result_table profile_table(const struct result *result, const struct rows *rows, bool is_tree) {
    struct result_table table = table_with(is_tree ? tree_columns : table_columns, result, rows, ROWS_OF(rows->list));
    table.is_by_rank = true;
    return table;
}

const char *profile_time_unit(const struct result *result, const struct profile *profile) {
    return profile == &result->devices ? "stream-s" : profile->location_count > result->rank_count ? "thread-s" : "s";
}

/* The whole run alone, or all that follows it. */
static struct result_table part_of_table(const struct result *result, const struct rows *rows, bool is_total) {
    struct result_table table = profile_table(result, rows, false);
    table.first = !is_total;
    table.count = is_total ? earlier(table.count, 1) : later(table.count, 1) - 1;
    return table;
}

static void profile_columns(struct scan *scan, const struct profile *profile, bool is_tree) {
    if (is_tree) {
        COLUMN(scan, "root", OBJECT, profile_table(scan->result, &profile->tree, true), .rows = tree_columns);
        return;
    }
    COLUMN(scan, "total", OBJECT, part_of_table(scan->result, &profile->table, true), .rows = table_columns);
    COLUMN(scan, "stages", LIST, part_of_table(scan->result, &profile->table, false), .rows = table_columns);
}

static void helper_columns(struct scan *scan, bool is_tree) {
    COLUMN(scan, "processes", WHOLE, scan->result->rank_count);
    COLUMN(scan, "elapsed_s", NUMBER, result_seconds(scan->result, scan->result->selected_ticks));
    profile_columns(scan, &scan->result->threads, is_tree);
}

static void helper_table_columns(struct scan *scan) {
    helper_columns(scan, false);
}

static void helper_tree_columns(struct scan *scan) {
    helper_columns(scan, true);
}

static struct cell helpers_of(const struct result *result) {
    struct result *helpers = must_allocate(1, sizeof *helpers);
    *helpers = result_of_helpers(result);
    return own_rows(table_with(NULL, helpers, NULL, ROWS_AT(helpers, 1)));
}

/* What closes both documents. */
static void all_profiles(struct scan *scan, bool is_tree) {
    const struct result *result = scan->result;
    if (GROUP(scan, true, .key = "counter_units")) {
        for (size_t i = result->extras.first_own; i < result->extras.list.count; i++)
            COLUMN(scan, result->extras.list.items[i].name, TEXT, result->extras.list.items[i].unit);
        COLUMN(scan, ANY_KEY, TEXT, ABSENT);
        group_end(scan);
    }
    profile_columns(scan, &result->threads, is_tree);
    if (GROUP(scan, result->devices.location_count > 0, .key = "devices", .is_optional = true)) {
        profile_columns(scan, &result->devices, is_tree);
        group_end(scan);
    }
    COLUMN_IF(scan, result->helpers.count > 0, "helpers", OBJECT, helpers_of(result),
              .rows = is_tree ? helper_tree_columns : helper_table_columns, .help = "The processes beside an MPI job.");
}

/* How much the run did, by which `spur diff` sees whether two can be compared. */
static void extent_columns(struct scan *scan) {
    COLUMN(scan, "elapsed_s", NUMBER, result_seconds(scan->result, scan->result->selected_ticks),
           .help = "The longest that a selected rank ran.");
    COLUMN_IF(scan, true, "step_count", WHOLE, scan->result->step_count);
    COLUMN_IF(scan, true, "mpi_job", FLAG, scan->result->has_mpi_job);
}

static void throttled_columns(struct scan *scan) {
    const struct throttled *function = scan->item;
    COLUMN(scan, "name", TEXT, function->name);
    COLUMN(scan, "calls", WHOLE, function->calls, .help = "Those that were not timed.");
}

void summary_document(struct scan *scan) {
    run_columns(scan, "spur.summary/1");
    COLUMN(scan, "duration_s", NUMBER, result_duration_s(scan->result), .help = "From the first record to the last.");
    extent_columns(scan);
    COLUMN(scan, "threads", WHOLE, scan->result->threads.location_count);
    placement_column(scan);
    matching_group(scan);
    patterns_group(scan);
    COLUMN(scan, "percentile_relative_error", NUMBER, SPREAD_RELATIVE_ERROR);
    COLUMN(scan, "throttled", LIST, ROWS_OF(scan->result->throttled), .rows = throttled_columns);
    all_profiles(scan, false);
    code_table_columns(scan);
}

void tree_document(struct scan *scan) {
    run_columns(scan, "spur.tree/1");
    extent_columns(scan);
    COLUMN(scan, "percentile_relative_error", NUMBER, SPREAD_RELATIVE_ERROR);
    all_profiles(scan, true);
}

static void write_csv(FILE *out, const struct result *result, bool is_tree) {
    struct result helpers = result_of_helpers(result);
    const struct profile *profiles[] = {&result->threads, &result->devices, &helpers.threads};
    for (size_t i = 0; i < LENGTH(profiles); i++)
        csv_write(out,
                  profile_table(i < 2 ? result : &helpers, is_tree ? &profiles[i]->tree : &profiles[i]->table, is_tree),
                  csv_order, i == 0);
}

void write_profile_data(FILE *out, enum output_format format, const struct result *result, bool is_tree) {
    if (format == FORMAT_JSON)
        json_write(out, is_tree ? tree_document : summary_document, result, NULL);
    else
        write_csv(out, result, is_tree);
}
