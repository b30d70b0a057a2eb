/* The page's tables: what ran, what `spur waits` found, and the stages and events with their histograms. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/page/data.h"
#include "formats/base/must.h"
#include "formats/model/version.h"

enum { NAMED_HOSTS = 4, MOST_STAGES = 20, NAMES_IN_A_PATH = 12, MOST_HELPER_ROWS = 10, MOST_HISTOGRAM_BARS = 48 };
enum { MOST_PLACED_RANKS = 64 };

/* The script knows a column by its key. Its name is that in profile.c, and its unit says how ranks are combined.
 * The script puts the unit of time for %s, and "run" or "part" for %w. */
static const struct shown_column {
    const char *key, *name, *heading, *unit, *style, *help;
} shown_columns[] = {
    {"percent", "global_time_percent", "Time", "% of %w", "percent",
     "The row's time, summed over ranks, as a percentage of the %w's. It is %T in a summary of the same %w."},
    {"mean_s", "time_s_mean", "Time", "mean, %s", "seconds",
     "The time with all that it calls, as the mean over ranks. A rank without it counts as 0. The flame graph shows "
     "this."},
    {"max_s", "time_s_max", "Time", "max, %s", "seconds",
     "The time on the rank that has the most. PETSc's log shows this."},
    {"ratio", "time_ratio", "Ratio", "max / min", "ratio",
     "The time on the slowest rank over that on the fastest. It is 1 if all take as long, and - if a rank has none."},
    {"slowest", "time_s_max_rank", "Slowest", "rank", "count", "The rank that has the most time in it."},
    {"self_s", "self_s_mean", "Self", "mean, %s", "seconds",
     "The time in it but in none of the events that it calls, as the mean over ranks."},
    {"sync_s", "sync_s_mean", "Sync", "mean, %s", "seconds",
     "The part of its time that was spent waiting for another rank, as the mean over ranks."},
    {"count", "count_max", "Calls", "max", "count",
     "How often it began, on the rank where that is most. Of a recursion only the outermost call counts."},
    {"call_s", "call_mean_s", "Per call", "mean", "duration",
     "The mean time of one call, over all calls on all ranks."},
    {"mflops", "mflops_per_s", "Mflop/s", "all ranks", "rough",
     "The flops of all ranks, in millions, over the time on the slowest."},
    {"messages", "messages", "Messages", "sum", "count",
     "Sends and receives over 2, so a message counts half where it is sent and half where it arrives."},
    {"bytes", "bytes_sent_sum", "Sent", "sum", "bytes",
     "The bytes of the point-to-point messages that all ranks sent in it."},
    {"collective_bytes", "collective_bytes_sum", "Collective", "sum, sent", "bytes",
     "The bytes that all ranks sent in collective operations in it. A block counts once for each rank that it "
     "reaches."},
    {"reductions", "reductions_mean", "Reduct", "mean", "count",
     "Calls of Allreduce, Reduce, Scan and the like, as the mean over ranks."},
    {"bytes_read", "bytes_read_sum", "Read", "sum", "bytes", "The bytes that all ranks read from files in it."},
    {"bytes_written", "bytes_written_sum", "Written", "sum", "bytes", "The bytes that all ranks wrote to files in it."},
};

/* These follow a row's values: how its time splits, and the times of single calls. */
static const char further_columns[] =
    "compute_percent..sync_percent io_percent mpi_other_percent idle_percent call_min_s..call_max_s";
enum { SPLIT_PARTS = 6, CALL_TIMES = 4 };

/* Writing numbers the names, and packs numbers. */
static struct page_data *page_of(const struct scan *scan) {
    return (struct page_data *)scan->context;
}

static void text_columns(struct scan *scan) {
    COLUMN(scan, NULL, TEXT, data_text(*(const char *const *)scan->item));
}

static void host_columns(struct scan *scan) {
    COLUMN(scan, NULL, TEXT, data_text(((const struct name *)scan->item)->bytes));
}

static struct cell taking_text(char *text) {
    struct cell cell = data_text(text);
    free(text);
    return cell;
}

static void run_facts(struct scan *scan) {
    const struct result *result = scan->result;
    const struct trace *trace = page_of(scan)->trace;
    const struct names *hosts = scan->item;
    COLUMN(scan, "program", TEXT, data_text(basename(trace->definitions.ranks.items[result->rank_numbers[0]].program)));
    COLUMN(scan, "command", TEXT, data_text(result->command));
    COLUMN(scan, "trace", TEXT, data_text(trace->path));
    COLUMN(scan, "recorder", TEXT, data_text(trace->definitions.creator));
    COLUMN(scan, "selected", TEXT, taking_text(result_is_selection(result) ? selection_text(result) : NULL));
    COLUMN(scan, "has_stage", FLAG, result->selection.stage != NULL);
    COLUMN(scan, "started", TEXT, data_text(start_text(&trace->definitions, false).text));
    COLUMN(scan, "version", TEXT, SPUR_VERSION);
    COLUMN(scan, "host_count", WHOLE, hosts->list.count);
    COLUMN(scan, "hosts", LIST, ROWS_AT(hosts->list.items, earlier(hosts->list.count, NAMED_HOSTS)),
           .rows = host_columns);
    COLUMN(scan, "job_ranks", WHOLE, result->job_rank_count);
    COLUMN(scan, "peers", WHOLE, result_peer_count(result));
    COLUMN(scan, "failure", TEXT, data_text(result->failure));
    COLUMN(scan, "ranks", WHOLE, result->rank_count);
    COLUMN(scan, "threads", WHOLE, result->threads.location_count);
    COLUMN(scan, "device_streams", WHOLE, result->devices.location_count);
    COLUMN(scan, "time_unit", TEXT, profile_time_unit(result, &result->threads));
    COLUMN(scan, "duration_s", NUMBER, result_duration_s(result));
    COLUMN(scan, "ticks_per_second", WHOLE, result->ticks_per_second);
    COLUMN(scan, "complete", FLAG, findings_leave_complete(&result->findings));
}

static void warning_columns(struct scan *scan) {
    if (!SKIP_IF(scan, scan->result->findings.of[scan->index].count == 0))
        COLUMN(scan, NULL, TEXT, taking_text(result_warning(scan->result, scan->index)));
}

static void helper_columns(struct scan *scan) {
    struct result helpers = result_of_helpers(scan->result);
    const struct rows *table = &helpers.threads.table;
    struct view view = {&helpers, table, table->list.items, NONE};
    if (scan_has_row(scan))
        view.row += *(const uint32_t *)scan->item;
    if (SKIP_IF(scan, view.row->depth == 1))
        return;
    COLUMN(scan, "name", WHOLE, data_name(page_of(scan), view.row->name, view.row->kind));
    COLUMN(scan, "calls", NUMBER, view_quantity(view, QUANTITY_CALLS, OVER_RANKS_SUM));
    COLUMN(scan, "sum_s", NUMBER, view_quantity(view, QUANTITY_TIME, OVER_RANKS_SUM));
    COLUMN(scan, "max_s", NUMBER, view_quantity(view, QUANTITY_TIME, OVER_RANKS_MAX));
}

static struct cell longest_events(const struct rows *table) {
    double *weights = must_allocate(table->list.count, sizeof *weights);
    for (size_t i = 0; i < table->list.count; i++)
        weights[i] = table->list.items[i].depth == 1 ? 0 : (double)row_sum(&table->list.items[i], QUANTITY_TIME);
    size_t count = 0;
    uint32_t *chosen = choose_largest(weights, table->list.count, MOST_HELPER_ROWS, &count);
    free(weights);
    return own_rows(ROWS_AT(chosen, count));
}

/* The lines of `spur waits`, without their title. They point into the text, which the caller frees. */
static struct cell ending_lines(const struct result *result, struct text_buffer *text) {
    VECTOR(char *) lines = {0};
    struct look before = look_set((struct look){.columns = USUAL_COLUMNS});
    write_endings(text_begin(text), result, &(struct shape){.is_for_reading = true});
    look_set(before);
    char *rest = text_end(text);
    for (size_t line = 0; rest && line < MOST_TABLE_ROWS; line++) {
        char *own = strsep(&rest, "\n");
        if (line >= 2 && *own)
            *MUST_ADD(&lines) = own;
    }
    return own_rows(ROWS_OF(lines));
}

/* The innermost name comes first. The functions stand between an MPI call and the events, and a wait has all its
 * callers. */
static struct cell path_names(struct page_data *self, const struct entry_of_time *entry, bool *is_cut) {
    const struct path *paths = self->result->explanation->paths.list.items;
    const struct code *code = &self->result->code;
    VECTOR(uint32_t) names = {0};
    uint32_t path = entry->path;
    bool is_construct = path != NONE && paths[path].is_call && paths[path].kind == REGION_OPENMP;
    uint32_t frame = is_construct ? NONE : entry_frame(entry);
    if (frame != NONE && paths[path].is_call) {
        *MUST_ADD(&names) = data_name(self, paths[path].name, paths[path].kind);
        path = paths[path].parent;
    } else if (frame != NONE && !entry->code.is_sampled) {
        *MUST_ADD(&names) = data_name(self, BETWEEN_CALLS_NAME, REGION_FUNCTION);
    }
    for (; frame != NONE && names.count < NAMES_IN_A_PATH;
         frame = entry->pattern == NONE ? NONE : code->frames.items[frame].caller)
        *MUST_ADD(&names) = data_name(self, code->names[code_function(code, frame)], REGION_FUNCTION);
    for (; path != NONE && path != ROOT_PATH && names.count < NAMES_IN_A_PATH; path = paths[path].parent)
        *MUST_ADD(&names) = data_name(self, paths[path].name, paths[path].kind);
    *is_cut = frame != NONE || (path != NONE && path != ROOT_PATH);
    return own_rows(ROWS_OF(names));
}

static void entry_columns(struct scan *scan) {
    const struct explanation *explanation = scan->result->explanation;
    const struct entry_of_time *entry = scan->item;
    double whole_ticks = scan->table.items == explanation->critical_path.list.items
                             ? explanation->critical_path.total_ticks
                         : scan->table.items == explanation->idle.list.items ? explanation->idle.total_ticks
                                                                             : (double)explanation->sync_ticks;
    bool is_among_threads = scan_has_row(scan) && entry->level != LEVEL_RANKS;
    bool is_cut = false;
    COLUMN(scan, "path", LIST, path_names(page_of(scan), entry, &is_cut), .rows = bare_whole);
    COLUMN(scan, "is_cut", FLAG, is_cut);
    COLUMN(scan, "code", TEXT, taking_text(entry->code.is_known ? entry_text(scan->result, entry, false) : NULL));
    COLUMN(scan, "file", TEXT,
           data_text(entry->files.file == UNKNOWN_FILE ? NULL : files_short_path(&scan->result->files, entry->files)));
    COLUMN(scan, "margin_s", NUMBER, result_real_seconds(scan->result, entry->code.margin_ticks));
    COLUMN(scan, "hidden", WHOLE, entry->hidden_count);
    COLUMN(scan, "rank", WHOLE, entry->rank);
    COLUMN_IF(scan, is_among_threads, "thread", WHOLE, entry->thread);
    COLUMN(scan, "pattern", TEXT, entry->pattern == NONE ? "" : patterns[entry->pattern].text);
    COLUMN(scan, "time_s", NUMBER, result_real_seconds(scan->result, entry->ticks));
    COLUMN(scan, "percent", NUMBER, percent_of(entry->ticks, whole_ticks));
}

static void factor_columns(struct scan *scan) {
    COLUMN(scan, NULL, NUMBER, percent_of(efficiency_factor(scan->context, scan->index), 1));
}

static void efficiency_columns(struct scan *scan) {
    const struct efficiency *efficiency = scan->item;
    const char *selected = scan->result->selection.stage;
    COLUMN(scan, "name", WHOLE,
           data_name(page_of(scan),
                     scan->index > 0 ? efficiency->stage
                     : selected      ? selected
                                     : "Total",
                     REGION_STAGE));
    COLUMN(scan, "percents", LIST, table_with(NULL, NULL, efficiency, ROWS(FACTOR_COUNT)), .rows = factor_columns);
    COLUMN(scan, "has_threads", FLAG, efficiency->thread_count > 0);
}

/* The whole run, and its longest stages. */
static struct cell efficiencies(const struct explanation *explanation) {
    size_t count = explanation->stages.count > 1 ? explanation->stages.count : 0;
    double *weights = must_allocate(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = explanation->stages.items[i].elapsed_ticks;
    uint32_t *chosen = choose_largest(weights, count, MOST_STAGES, &count);
    struct efficiency *all = must_allocate(1 + count, sizeof *all);
    for (size_t i = 0; i <= count; i++)
        all[i] = i == 0 ? explanation->efficiency : explanation->stages.items[chosen[i - 1]];
    free(chosen);
    free(weights);
    return own_rows(ROWS_AT(all, 1 + count));
}

static void io_finding_columns(struct scan *scan) {
    const struct io_finding *finding = scan->item;
    COLUMN(scan, "text", TEXT, data_text(finding->text));
    COLUMN(scan, "advice", TEXT, finding->advice);
}

static void io_file_columns(struct scan *scan) {
    const struct result *result = scan->result;
    const struct io_row *row = scan->item;
    double ticks = scan_has_row(scan) ? (double)io_figure(&row->sums, IO_FIGURE_TIME) : 0;
    COLUMN(scan, "label", TEXT, taking_text(io_row_label(result, row, true)));
    COLUMN(scan, "path", TEXT, taking_text(io_row_label(result, row, false)));
    COLUMN(scan, "percent", NUMBER, percent_of(ticks, (double)io_figure(&result->io.total.sums, IO_FIGURE_TIME)));
    COLUMN(scan, "time_s", NUMBER, result_real_seconds(result, ticks));
    COLUMN(scan, "metadata_s", NUMBER, result_seconds(result, io_figure(&row->sums, IO_FIGURE_METADATA)));
    COLUMN(scan, "bytes_read", NUMBER, (double)row->sums.bytes[IO_OPERATION_READ]);
    COLUMN(scan, "bytes_written", NUMBER, (double)row->sums.bytes[IO_OPERATION_WRITE]);
    COLUMN(scan, "bytes_per_s", NUMBER,
           io_rate(&row->sums, (double)(row->sums.bytes[IO_OPERATION_READ] + row->sums.bytes[IO_OPERATION_WRITE]),
                   result_real_seconds(result, ticks)));
    COLUMN(scan, "calls", NUMBER, (double)io_operation_count(&row->sums));
    COLUMN(scan, "ranks", TEXT, taking_text(row->hidden_count > 0 ? NULL : rank_list_text(&row->ranks)));
}

static void heading_columns(struct scan *scan) {
    const struct shown_column *column = scan->item;
    COLUMN(scan, "key", TEXT, column->key);
    COLUMN(scan, "heading", TEXT, column->heading);
    COLUMN(scan, "unit", TEXT, column->unit);
    COLUMN(scan, "style", TEXT, column->style);
    COLUMN(scan, "help", TEXT, column->help);
}

/* The start of each bar in ticks and its count, and then the end of the last. */
static char *histogram_of(struct page_data *self, struct spread spread) {
    struct histogram bins;
    spread_histogram(&spread, &bins);
    unsigned size = band_size(bins.bin_count, MOST_HISTOGRAM_BARS);
    unsigned bin = 0;
    while (bin < bins.bin_count) {
        data_pack_real(self, spread_bin_start_ticks(bins.first_bin + bin));
        uint64_t count = 0;
        for (unsigned end = bin + size; bin < end; bin++)
            count += bin < bins.bin_count ? bins.counts[bin] : 0;
        data_pack(self, count);
    }
    data_pack_real(self, spread_bin_start_ticks(bins.first_bin + bin));
    return data_packed(self);
}

static void value_columns(struct scan *scan) {
    const struct scan *profile = page_of(scan)->profile;
    COLUMN(scan, NULL, NUMBER, cell_number(scan_cell(profile, profile->chosen.items[scan->index])));
}

static struct result_table values(size_t first, size_t count) {
    return (struct result_table){.first = first, .count = count};
}

static void row_columns(struct scan *scan) {
    struct page_data *self = page_of(scan);
    if (scan_has_row(scan)) {
        scan_seek(self->profile, *(const uint32_t *)scan->item, 1);
        scan_next(self->profile);
    }
    const struct row *row = self->profile->item;
    COLUMN(scan, "name", WHOLE, data_name(self, row->name, row->kind));
    COLUMN(scan, "depth", WHOLE, row->depth);
    COLUMN(scan, "is_unfinished", FLAG, row_sum(row, QUANTITY_UNFINISHED) > 0);
    COLUMN(scan, "is_throttled", FLAG, row_sum(row, QUANTITY_THROTTLED) > 0);
    COLUMN(scan, "values", LIST, values(0, LENGTH(shown_columns)), .rows = value_columns);
    COLUMN(scan, "split", LIST, values(LENGTH(shown_columns), SPLIT_PARTS), .rows = value_columns);
    COLUMN(scan, "call_s", LIST, values(LENGTH(shown_columns) + SPLIT_PARTS, CALL_TIMES), .rows = value_columns);
    COLUMN(scan, "histogram", TEXT, own_text(histogram_of(self, row_spread(row))));
    COLUMN(scan, "has_folds", FLAG, row_spread(row).has_folds);
}

/* What the page's one row of tables points into. */
struct texts {
    struct names hosts;
    struct text_buffer endings;
};

static void placement_finding_columns(struct scan *scan) {
    const struct placement_finding *finding = scan->item;
    COLUMN(scan, NULL, TEXT, taking_text(must_format("%s %s", finding->text, finding->advice)));
}

/* In the order of the script's columns. */
static struct cell placed_figures(const struct placed_rank *rank) {
    const struct cpu_times *times = &rank->times;
    const double figures[] = {rank->thread_count,
                              rank->process->peak_bytes ? (double)rank->process->peak_bytes : NAN,
                              times->time_s,
                              times->ran_s,
                              times->queued_s,
                              times->blocked_s,
                              times->spinning_s,
                              times->compute_s,
                              cpu_times_percent(times, times->compute_ran_s),
                              cpu_times_percent(times, times->compute_queued_s),
                              cpu_times_percent(times, times->compute_blocked_s)};
    double *copy = memcpy(must_allocate(1, sizeof figures), figures, sizeof figures);
    return own_rows(ROWS_AT(copy, LENGTH(figures)));
}

static void placed_rank_columns(struct scan *scan) {
    const struct placed_rank *rank = scan->item;
    COLUMN(scan, "rank", WHOLE, rank->rank);
    COLUMN(scan, "host", TEXT, data_text(scan->result->placement.hosts.items[rank->host].name));
    COLUMN(scan, "cpus", TEXT, data_text(rank->cpus));
    COLUMN(scan, "figures", LIST, placed_figures(rank), .rows = bare_number);
}

static void placement_columns(struct scan *scan) {
    size_t hidden_count = 0;
    COLUMN(scan, "findings", LIST, ROWS_OF(scan->result->placement.findings), .rows = placement_finding_columns);
    COLUMN(scan, "ranks", LIST, own_rows(worst_placed_ranks(scan->result, MOST_PLACED_RANKS, &hidden_count)),
           .rows = placed_rank_columns);
    COLUMN(scan, "hidden", WHOLE, (uint64_t)hidden_count);
}

static void page_columns(struct scan *scan) {
    const struct result *result = scan->result;
    const struct explanation *explanation = result->explanation;
    const struct pictures *pictures = page_of(scan)->pictures;
    struct texts *texts = (struct texts *)scan->item;
    COLUMN(scan, "run", OBJECT, ROWS_AT(&texts->hosts, 1), .rows = run_facts);
    COLUMN(scan, "warnings", LIST, ROWS(FINDING_COUNT), .rows = warning_columns);
    if (GROUP(scan, true, .key = "helpers")) {
        COLUMN(scan, "text", TEXT, taking_text(result->helpers.count > 0 ? helpers_text(result) : NULL));
        COLUMN(scan, "rows", LIST, longest_events(&result->helpers.threads.table), .rows = helper_columns);
        group_end(scan);
    }
    COLUMN(scan, "placement", OBJECT, ROWS(1), .rows = placement_columns);
    COLUMN(scan, "sentences", LIST, ROWS_OF(explanation->sentences), .rows = text_columns);
    COLUMN(scan, "endings", LIST, ending_lines(result, &texts->endings), .rows = text_columns);
    COLUMN(scan, "causes", LIST, ROWS_OF(explanation->causes.list), .rows = entry_columns);
    COLUMN(scan, "unexplained_percent", NUMBER,
           percent_of(explanation->unexplained_ticks, (double)explanation->sync_ticks));
    COLUMN(scan, "waits", LIST, ROWS_OF(explanation->waits.list), .rows = entry_columns);
    COLUMN(scan, "critical_path", LIST, ROWS_OF(explanation->critical_path.list), .rows = entry_columns);
    COLUMN(scan, "idle_causes", LIST, ROWS_OF(explanation->idle.list), .rows = entry_columns);
    COLUMN(scan, "efficiencies", LIST, efficiencies(explanation), .rows = efficiency_columns);
    COLUMN(scan, "io_findings", LIST, ROWS_OF(result->io.findings), .rows = io_finding_columns);
    COLUMN(scan, "io_files", LIST, ROWS_OF(result->io.of[IO_BY_GROUP].rows), .rows = io_file_columns);
    if (GROUP(scan, true, .key = "table")) {
        COLUMN(scan, "columns", LIST, ROWS_AT(shown_columns, LENGTH(shown_columns)), .rows = heading_columns);
        COLUMN(scan, "hidden", WHOLE, result->threads.table.list.count - pictures->table_row_count);
        COLUMN(scan, "rows", LIST, ROWS_AT(pictures->table_rows, pictures->table_row_count), .rows = row_columns);
        group_end(scan);
    }
}

void write_table_data(struct page_data *self) {
    struct texts texts = {.hosts = hosts_of(&self->trace->definitions)};
    struct scan profile = scan_open(profile_table(self->result, &self->result->threads.table, false), FORMAT_JSON);
    for (size_t i = 0; i < LENGTH(shown_columns); i++)
        scan_pick(&profile, shown_columns[i].name);
    scan_choose(&profile, further_columns);
    self->profile = &profile;
    json_members(&self->json, table_with(page_columns, self->result, self, ROWS_AT(&texts, 1)));
    self->profile = NULL;
    scan_close(&profile);
    names_free(&texts.hosts);
    free(texts.endings.text);
}
