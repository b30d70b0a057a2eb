/* `spur io`: the tables of files, groups of files and call sites, and the findings. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

enum { RANKS_COLUMNS = 12 };

static const char *const operation_keys[IO_OPERATION_COUNT] = {
#define X(name, key) key,
    IO_OPERATIONS(X)
#undef X
};

static const struct {
    const char *key;
    enum unit unit;
} io_figures[IO_FIGURE_COUNT] = {
#define X(name, key, unit) {key, unit},
    IO_FIGURES(X)
#undef X
};

/* Those of io_size_class. */
static const struct size_class {
    const char *key, *heading;
} size_classes[IO_SIZE_CLASSES] = {{"below_256", "<256"},    {"below_4096", "<4K"},      {"below_65536", "<64K"},
                                   {"below_1048576", "<1M"}, {"below_16777216", "<16M"}, {"from_16777216", ">=16M"}};

/* Of all ranks, or of the scan's. */
static double figure_of(const struct scan *scan, enum io_figure figure) {
    const struct io_row *row = scan->item;
    return scan->rank == NONE || row->hidden_count > 0
               ? result_value(scan->result, (union amount){.whole = io_figure(&row->sums, figure)},
                              io_figures[figure].unit)
               : statistic_of_rank(scan->result, row->over_ranks[figure], io_figures[figure].unit, scan->rank);
}

static double bytes_per_s(const struct scan *scan) {
    const struct io_row *row = scan->item;
    double bytes = figure_of(scan, IO_FIGURE_BYTES_READ) + figure_of(scan, IO_FIGURE_BYTES_WRITTEN);
    return io_rate(&row->sums, bytes, figure_of(scan, IO_FIGURE_TIME));
}

static int compare_ranks(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* A row has lines for the ranks that took part. The sum of the rows that were cut has one in CSV, without a rank. */
static bool skips_rank(const struct scan *scan) {
    const struct io_row *row = scan->item;
    if (scan->rank == NONE || row->hidden_count > 0)
        return scan->rank != NONE && (scan->rank > 0 || scan->format == FORMAT_TEXT);
    return row->ranks.ranks.count == 0 || !bsearch(&scan->result->rank_numbers[scan->rank], row->ranks.ranks.items,
                                                   row->ranks.ranks.count, sizeof(uint32_t), compare_ranks);
}

/* "all", "0" or "0-3", or else their number. */
static char *ranks_text(const struct result *result, const struct rank_list *list) {
    if (list->ranks.count == 0)
        return must_copy("");
    if (list->ranks.count == result->rank_count && result->rank_count > 1)
        return must_copy("all");
    char *text = NULL;
    const uint32_t *ranks = list->ranks.items;
    for (size_t at = 0, end = 0; at < list->ranks.count && (!text || strlen(text) <= RANKS_COLUMNS); at = end) {
        for (end = at + 1; end < list->ranks.count && ranks[end] == ranks[end - 1] + 1;)
            end++;
        must_append(&text, "%s%" PRIu32, at > 0 ? "," : "", ranks[at]);
        if (end > at + 1)
            must_append(&text, "-%" PRIu32, ranks[end - 1]);
    }
    if (strlen(text) <= RANKS_COLUMNS)
        return text;
    free(text);
    return must_format("%zu of them", list->ranks.count);
}

static void operations_group(struct scan *scan) {
    const struct io_row *row = scan->item;
    if (!GROUP(scan, true, .key = "operations", .name = "all", .only = IN_JSON | IN_CSV, .help = "Summed over ranks."))
        return;
    for (int operation = 0; operation < IO_OPERATION_COUNT; operation++) {
        if (!GROUP(scan, true, .key = operation_keys[operation]))
            continue;
        COLUMN(scan, "count", WHOLE, row->sums.counts[operation]);
        COLUMN(scan, "time_s", NUMBER, result_seconds(scan->result, row->sums.ticks[operation]));
        for (int size_class = 0; operation <= IO_OPERATION_WRITE && size_class < IO_SIZE_CLASSES; size_class++)
            COLUMN(scan, size_classes[size_class].key, WHOLE, row->sums.sizes[operation][size_class],
                   .help = "How many of them have so many bytes, and are in no class before.");
        group_end(scan);
    }
    group_end(scan);
}

static void data_columns(struct scan *scan) {
    const struct io_row *row = scan->item;
    bool is_by_rank = scan_is_by_rank(scan);
    COLUMN_IF(scan, row->hidden_count > 0, "hidden", WHOLE, row->hidden_count, .only = IN_JSON,
              .help = "How many rows it sums.");
    if (is_by_rank)
        COLUMN(scan, "rank", WHOLE, WHEN(row->hidden_count == 0, scan->result->rank_numbers[scan->rank]),
               .only = IN_CSV);
    else
        COLUMN(scan, "rank_count", WHOLE, WHEN(row->hidden_count == 0, row->ranks.ranks.count), .only = IN_CSV);
    COLUMN(scan, "ranks", LIST, ROWS_OF(row->ranks.ranks), .rows = bare_whole, .help = "That took part.");
    for (int figure = 0; figure < IO_FIGURE_COUNT; figure++) {
        const char *key = io_figures[figure].key;
        if (scan->format == FORMAT_CSV) {
            COLUMN(scan, key, NUMBER, figure_of(scan, figure));
            continue;
        }
        STATISTIC(scan, row->hidden_count == 0, row->over_ranks[figure], io_figures[figure].unit, .key = key);
        if (GROUP(scan, row->hidden_count > 0, .key = key, .name = "sums")) {
            COLUMN(scan, "sum", NUMBER, figure_of(scan, figure));
            group_end(scan);
        }
    }
    if (is_by_rank)
        return;
    COLUMN(scan, "bytes_per_s", NUMBER, bytes_per_s(scan),
           .help =
               "All bytes over all time: the rate that one rank sees. Unknown with transfers that are not blocking.");
    operations_group(scan);
}

/* A column of zeroes says less than one of blanks around the few numbers. */
static struct cell unless_zero(double value) {
    return WHEN(value > 0, value);
}

static double slowest(const struct scan *scan, enum combination combination) {
    const struct io_row *row = scan->item;
    return statistic_value(scan->result, row->over_ranks[IO_FIGURE_TIME], UNIT_TICKS, combination);
}

static double percent_in(const struct scan *scan, enum io_operation operation) {
    const struct io_row *row = scan->item;
    return percent_of((double)row->sums.ticks[operation], (double)io_figure(&row->sums, IO_FIGURE_TIME));
}

static struct cell rate_text(double rate) {
    return isnan(rate) ? ABSENT : own_text(must_format("%s/s", format_number(rate, STYLE_BYTES).text));
}

static void text_columns(struct scan *scan) {
    const struct result *result = scan->result;
    const struct io_row *row = scan->item;
    bool is_whole = scan->rank == NONE;
    bool has_ranks = result->rank_count > 1;
    double all_s = result_seconds(result, io_figure(&result->io.total.sums, IO_FIGURE_TIME));
    COLUMN(scan, "share", NUMBER, percent_of(figure_of(scan, IO_FIGURE_TIME), all_s), "% of I/O", STYLE_PERCENT,
           .bar = BAR_IO);
    COLUMN(scan, "time", NUMBER, figure_of(scan, IO_FIGURE_TIME), "time", STYLE_DURATION);
    COLUMN(scan, "slowest", NUMBER, WHEN(is_whole && row->hidden_count == 0, slowest(scan, OVER_RANKS_MAX)),
           has_ranks ? "max" : NULL, STYLE_DURATION);
    COLUMN(scan, "read", NUMBER, unless_zero(figure_of(scan, IO_FIGURE_BYTES_READ)), "read", STYLE_BYTES);
    COLUMN(scan, "written", NUMBER, unless_zero(figure_of(scan, IO_FIGURE_BYTES_WRITTEN)), "written", STYLE_BYTES);
    COLUMN(scan, "rate", TEXT, rate_text(bytes_per_s(scan)), "rate");
    COLUMN(scan, "calls", NUMBER, unless_zero(is_whole ? (double)io_operation_count(&row->sums) : 0), "calls",
           STYLE_COUNT);
    COLUMN(scan, "mean", NUMBER,
           unless_zero((figure_of(scan, IO_FIGURE_BYTES_READ) + figure_of(scan, IO_FIGURE_BYTES_WRITTEN)) /
                       (figure_of(scan, IO_FIGURE_READS) + figure_of(scan, IO_FIGURE_WRITES))),
           "mean size", STYLE_BYTES);
    COLUMN(scan, "meta", NUMBER,
           unless_zero(percent_of(figure_of(scan, IO_FIGURE_METADATA), figure_of(scan, IO_FIGURE_TIME))), "meta %",
           STYLE_ROUGH);
    COLUMN(scan, "fsync", NUMBER, unless_zero(is_whole ? percent_in(scan, IO_OPERATION_FSYNC) : 0),
           result->io.total.sums.counts[IO_OPERATION_FSYNC] > 0 ? "fsync %" : NULL, STYLE_ROUGH);
    COLUMN(scan, "ranks", TEXT, WHEN(is_whole, own_text(ranks_text(result, &row->ranks))), has_ranks ? "ranks" : NULL);
    for (int operation = 0; operation < IO_OPERATION_COUNT; operation++)
        COLUMN(scan, operation_keys[operation], NUMBER, unless_zero(is_whole ? (double)row->sums.counts[operation] : 0),
               operation_keys[operation], STYLE_COUNT, .prefix = "count:");
    for (int size_class = 0; size_class < IO_SIZE_CLASSES; size_class++)
        COLUMN(scan, size_classes[size_class].key, NUMBER,
               unless_zero(is_whole ? (double)(row->sums.sizes[IO_OPERATION_READ][size_class] +
                                               row->sums.sizes[IO_OPERATION_WRITE][size_class])
                                    : 0),
               size_classes[size_class].heading, STYLE_COUNT);
}

char *io_row_label(const struct result *result, const struct io_row *row, bool is_short) {
    if (row->hidden_count > 0)
        return row->file_count > 0 ? must_format(OTHER_NAME " (%" PRIu32 "%s more file%s)", row->file_count,
                                                 row->has_more_files ? "+" : "", plural(row->file_count))
                                   : must_format(OTHER_NAME " (%" PRIu32 " more)", row->hidden_count);
    if (row->call)
        return io_site_text(result, row);
    const char *path = (is_short ? files_short_path : files_path)(&result->files, row->files);
    return row->file_count > 1
               ? must_format("%s (%" PRIu32 "%s files)", path, row->file_count, row->has_more_files ? "+" : "")
               : must_copy(path);
}

/* The context says whether paths are whole. False if the row is left out. */
static bool row_columns(struct scan *scan, const char *heading) {
    if (SKIP_IF(scan, skips_rank(scan)))
        return false;
    if (scan->format != FORMAT_TEXT)
        return true;
    text_columns(scan);
    COLUMN(scan, "label", TEXT,
           own_text(scan->rank != NONE ? must_format("  rank %" PRIu32, scan->result->rank_numbers[scan->rank])
                                       : io_row_label(scan->result, scan->item, !*(const bool *)scan->context)),
           heading, .is_label = true);
    return false;
}

static const char *path_of(const struct scan *scan) {
    const struct io_row *row = scan->item;
    return row->hidden_count > 0 ? OTHER_NAME : files_path(&scan->result->files, row->files);
}

static void file_columns(struct scan *scan) {
    if (!row_columns(scan, "File"))
        return;
    COLUMN(scan, "path", TEXT, path_of(scan));
    data_columns(scan);
}

static void file_count_columns(struct scan *scan, const struct io_row *row) {
    COLUMN(scan, "file_count", WHOLE, row->file_count);
    COLUMN(scan, "has_more_files", FLAG, row->has_more_files,
           .help = "There were too many to keep each path, so some of those stand for several.");
}

static void group_columns(struct scan *scan) {
    const struct io_row *row = scan->item;
    if (!row_columns(scan, "File"))
        return;
    COLUMN(scan, "pattern", TEXT, path_of(scan), .help = "The path, with a * for each number that varies.");
    file_count_columns(scan, row);
    data_columns(scan);
}

static void site_columns(struct scan *scan) {
    const struct io_row *row = scan_has_row(scan) ? scan->item : &(struct io_row){0};
    if (!row_columns(scan, "Call, by its caller"))
        return;
    COLUMN(scan, "name", TEXT, row->hidden_count > 0 ? OTHER_NAME : row->call);
    code_column(scan, (struct code_place){row->frame, true});
    COLUMN(scan, "site", TEXT, own_text(io_row_label(scan->result, row, false)), .only = IN_CSV);
    COLUMN_IF(scan, row->event, "event", TEXT, row->event, .only = IN_JSON,
              .help = "Around the call, where its code is not known.");
    file_column(scan, row->files);
    data_columns(scan);
}

static void total_columns(struct scan *scan) {
    const struct io_row *row = scan->item;
    file_count_columns(scan, row);
    data_columns(scan);
}

static void finding_columns(struct scan *scan) {
    const struct io_finding *finding = scan_has_row(scan) ? scan->item : &(struct io_finding){0};
    COLUMN(scan, "kind", TEXT, io_problem_key(finding->problem),
           .help = "one_writer, tiny_writes, tiny_reads, fsync, synchronous_writes, shared_paths or metadata.");
    COLUMN(scan, "text", TEXT, finding->text);
    COLUMN(scan, "advice", TEXT, finding->advice);
    COLUMN(scan, "time_s", NUMBER, result_real_seconds(scan->result, finding->ticks),
           .help = "That it takes on one rank.");
    file_column(scan, finding->files);
    code_column(scan, (struct code_place){finding->frame, true});
    COLUMN(scan, "ranks", LIST, ROWS_OF(finding->ranks.ranks), .rows = bare_whole);
}

static struct result_table table_of(const struct result *result, enum io_table_kind kind, const bool *wide) {
    static void (*const columns[IO_TABLE_COUNT])(struct scan *) = {file_columns, group_columns, site_columns};
    struct result_table table = table_with(columns[kind], result, wide, ROWS_OF(result->io.of[kind].rows));
    table.is_by_rank = true;
    return table;
}

void io_document(struct scan *scan) {
    const struct result *result = scan->result;
    run_columns(scan, "spur.io/1");
    COLUMN(scan, "has_libc_calls", FLAG, result->has_file_calls,
           .help = "Whether the trace has the C library's calls on files. Without them it can have only MPI-IO.");
    COLUMN(scan, "time_s", NUMBER, result_real_seconds(result, result->io.selected_ticks),
           .help = "Of all that is selected, summed over ranks and threads.");
    COLUMN(scan, "findings", LIST, ROWS_OF(result->io.findings), .rows = finding_columns);
    COLUMN(scan, "total", OBJECT, ROWS_AT(&result->io.total, 1), .rows = total_columns);
    COLUMN(scan, "files", LIST, table_of(result, IO_BY_FILE, NULL), .rows = file_columns);
    COLUMN(scan, "groups", LIST, table_of(result, IO_BY_GROUP, NULL), .rows = group_columns,
           .help = "Of the files whose paths differ only by numbers. Each file is in one.");
    COLUMN(scan, "call_sites", LIST, table_of(result, IO_BY_SITE, NULL), .rows = site_columns);
}

static void write_totals(FILE *out, const struct result *result) {
    const struct io_row *total = &result->io.total;
    uint64_t ticks = io_figure(&total->sums, IO_FIGURE_TIME);
    char *text = must_format("%s%s, which is %s%% of the time",
                             format_number(result_seconds(result, ticks), STYLE_DURATION).text,
                             result->rank_count > 1 ? " over all ranks" : "",
                             format_number(percent_of((double)ticks, result->io.selected_ticks), STYLE_PERCENT).text);
    const uint64_t parts[] = {total->sums.ticks[IO_OPERATION_READ], total->sums.ticks[IO_OPERATION_WRITE],
                              total->sums.ticks[IO_OPERATION_FSYNC], io_figure(&total->sums, IO_FIGURE_METADATA)};
    static const char *const names[] = {"reads", "writes", "fsync", "metadata"};
    for (size_t i = 0, shown = 0; i < LENGTH(parts); i++)
        if (parts[i] > 0)
            must_append(&text, "%s%s %s", shown++ ? ", " : ": ", names[i],
                        format_number(result_seconds(result, parts[i]), STYLE_DURATION).text);
    text_paragraph_freeing(out, "I/O       ", text);
    text = must_format("%s%" PRIu32 " path%s", total->has_more_files ? "at least " : "", total->file_count,
                       plural(total->file_count));
    for (int operation = IO_OPERATION_READ; operation <= IO_OPERATION_WRITE; operation++)
        if (total->sums.counts[operation] > 0)
            must_append(&text, ", %s in %" PRIu64 " %s%s",
                        format_number((double)total->sums.bytes[operation], STYLE_BYTES).text,
                        total->sums.counts[operation], operation_keys[operation],
                        plural(total->sums.counts[operation]));
    text_paragraph_freeing(out, "Files     ", text);
}

static void write_what_is_left_out(FILE *out, const struct result *result) {
    const struct rows *helpers = &result->helpers.threads.table;
    if (helpers->list.count > 0 && row_sum(helpers->list.items, QUANTITY_IO) > 0)
        text_paragraph_of(
            out, "          ", "The helpers read %s and wrote %s, which is left out here.",
            format_number((double)row_sum(helpers->list.items, QUANTITY_BYTES_READ), STYLE_BYTES).text,
            format_number((double)row_sum(helpers->list.items, QUANTITY_BYTES_WRITTEN), STYLE_BYTES).text);
    if (result->io.total.sums.has_background)
        text_paragraph(out, "          ",
                       "Transfers that are not blocking go on outside their calls, so their rate is not known. Their "
                       "time lacks polls, and calls that also complete messages.");
    if (result->io.total.has_more_files)
        text_paragraph(out, "          ",
                       "Some paths stand for several files. All calls, bytes and times are counted.");
    if (!result->has_file_calls && !io_tables_are_empty(&result->io))
        text_paragraph(out, "          ", "That is only MPI-IO: the trace has none of the C library's calls on files.");
}

static void write_absence(FILE *out, const struct result *result) {
    fputc('\n', out);
    if (result->has_file_calls && result_is_selection(result))
        text_paragraph(out, "", "There is no file I/O in the selection.");
    else if (result->has_file_calls)
        text_paragraph(out, "",
                       "The trace has no file I/O of the ranks. They did none, or only through mapped memory, pipes, "
                       "sockets or a terminal.");
    else
        text_paragraph(
            out, "",
            "The trace has no file I/O of the ranks, whose calls were not recorded: the program is linked statically, "
            "the "
            "recording left them out, or an older spur or another tool made the trace. Their time is then in compute.");
}

static void write_legend(FILE *out, const struct result *result) {
    if (!legend_begin(out))
        return;
    text_paragraph_of(out, "time       ",
                      "In the calls, summed over %s. MPI-IO's waits for other ranks are left out.%s",
                      result->rank_count > 1 ? "ranks and threads" : "threads",
                      result->rank_count > 1 ? " max is that of the rank with the most." : "");
    text_paragraph(
        out, "rate       ",
        "The bytes over that time, so the rate that one rank sees. Data that only reaches the page cache looks fast.");
    text_paragraph(out, "meta %     ",
                   "The share of the time in open, close, stat, seek and other calls that move no data.");
    text_paragraph(out, "<256 ...   ",
                   "The reads and writes by their bytes. Those of stdio count as they reach the kernel.");
    text_paragraph(
        out, "*          ",
        "A number in which files differ. `--by file` lists each, --all the lines that are left out, and --wide "
        "the whole paths.");
}

static void write_text(FILE *out, const struct result *result, int by, bool wide) {
    const struct io_tables *tables = &result->io;
    unsigned options = wide ? TEXT_WIDE : 0;
    write_run_lines(out, result);
    if (!io_tables_are_empty(tables))
        write_totals(out, result);
    write_what_is_left_out(out, result);
    if (io_tables_are_empty(tables)) {
        write_absence(out, result);
        return;
    }
    for (const struct io_finding *finding = tables->findings.items;
         finding < tables->findings.items + tables->findings.count; finding++) {
        fputc('\n', out);
        text_paragraph_freeing(out, "", must_copy(finding->text));
        text_paragraph(out, "  Try: ", finding->advice);
    }
    if (tables->findings.count == 0 && io_is_notable(tables)) {
        fputc('\n', out);
        text_paragraph(out, "", "None of the usual faults stands out.");
        text_paragraph(
            out, "  Try: ",
            "Move fewer bytes or move them less often, overlap that with computing, or use a faster file system.");
    }
    if (by != IO_BY_SITE) {
        struct result_table files = table_of(result, by < 0 ? IO_BY_GROUP : by, &wide);
        write_title(out, "Files", "");
        text_write_table(out, files, "share..rate meta..ranks label", options);
        write_title(out, "Operations, and the sizes of reads and writes", "");
        files.is_by_rank = false;
        text_write_table(out, files, "count:read..from_16777216 label", options);
    }
    if (by < 0 || by == IO_BY_SITE) {
        write_title(out, "Call sites", "");
        text_write_table(out, table_of(result, IO_BY_SITE, &wide),
                         wide ? "share..mean ranks below_256..from_16777216 label"
                              : "share time read..mean ranks label",
                         options | TEXT_KEEPS_BEGINNINGS);
    }
    write_legend(out, result);
}

void render_io(FILE *out, enum output_format format, const struct result *result, int by, bool wide) {
    if (format == FORMAT_JSON)
        json_write(out, io_document, result, NULL);
    else if (format == FORMAT_CSV)
        csv_write(out, table_of(result, by < 0 ? IO_BY_FILE : by, NULL), "*", true);
    else
        write_text(out, result, by, wide);
}
