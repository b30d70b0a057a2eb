/* `spur waits`: the tables of waits, causes, the critical path and efficiencies. docs/waits.md defines each
 * figure. In its CSV each number has a line, since those tables have different columns. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "formats/base/must.h"

static double seconds(const struct scan *scan, double ticks) {
    return result_real_seconds(scan->result, ticks);
}

static struct cell names_of(const struct paths *paths, uint32_t path) {
    uint32_t depth = path == NONE ? 1 : paths->list.items[path].depth;
    const char **names = must_allocate(depth + 1, sizeof *names);
    names[0] = OTHER_NAME;
    for (uint32_t at = depth; at > 0 && path != NONE; path = paths->list.items[path].parent)
        names[--at] = paths->list.items[path].name;
    return own_rows(ROWS_AT(names, depth));
}

void path_column(struct scan *scan, uint32_t path) {
    const struct explanation *explanation = scan->result->explanation;
    COLUMN(scan, "path", LIST, names_of(&explanation->paths, path), .rows = bare_text);
    COLUMN(scan, "name", TEXT,
           path == NONE ? cell_text(OTHER_NAME) : own_text(path_text(&explanation->paths, path, NONE)), .only = IN_CSV);
}

void file_column(struct scan *scan, struct file_choice files) {
    COLUMN_IF(scan, files.file != UNKNOWN_FILE, "file", TEXT, files_path(&scan->result->files, files), .only = IN_JSON,
              .help = "That the call was on. Of several that differ only by numbers, a * stands for each that varies.");
}

static char *rank_label(const struct scan *scan) {
    return must_format("  rank %" PRIu32, scan->result->rank_numbers[scan->rank]);
}

/* Samples and calls have lines. The code between two calls has none. */
static struct code_place place_of(const struct scan *scan, const struct entry_of_time *entry) {
    if (!scan_has_row(scan) || !entry->code.is_known)
        return (struct code_place){NONE, false};
    return (struct code_place){entry->code.frame, entry->code.is_sampled ||
                                                      scan->result->explanation->paths.list.items[entry->path].is_call};
}

static void code_columns(struct scan *scan) {
    const struct entry_of_time *entry = scan->item;
    code_column(scan, place_of(scan, entry));
    COLUMN_IF(
        scan, entry->code.is_known, "code_from", TEXT, entry->code.is_sampled ? "samples" : "calls", .only = IN_JSON,
        .help =
            "With \"calls\", it is the call's caller, or the innermost function that the calls around the time share.");
    COLUMN_IF(scan, entry->code.is_known && (scan->format != FORMAT_TEXT || entry->code.margin_ticks > 0), "margin_s",
              NUMBER, seconds(scan, entry->code.margin_ticks), scan->result->code.definitions ? "+- (s)" : NULL,
              STYLE_SECONDS, "By how much its share of the call path's time may be off, 19 times in 20.",
              scan->result->code.definitions ? 0 : IN_TEXT | IN_JSON);
}

static char *entry_label(const struct scan *scan, const struct entry_of_time *entry) {
    return scan->rank != NONE        ? rank_label(scan)
           : entry->path != NONE     ? entry_text(scan->result, entry, false)
           : entry->hidden_count > 0 ? must_format(OTHER_NAME " (%" PRIu32 " more)", entry->hidden_count)
                                     : must_copy("(unexplained)");
}

static void entry_columns(struct scan *scan) {
    const struct entry_of_time *entry = scan->item;
    if (scan->format == FORMAT_CSV)
        COLUMN(scan, "name", TEXT,
               entry->path == NONE ? cell_text(OTHER_NAME) : own_text(entry_text(scan->result, entry, true)));
    else
        path_column(scan, scan_has_row(scan) ? entry->path : NONE);
    file_column(scan, scan_has_row(scan) ? entry->files : (struct file_choice){0});
    COLUMN_IF(scan, entry->path == NONE, "hidden", WHOLE, entry->hidden_count, .only = IN_JSON,
              .help = "How many entries it sums.");
    COLUMN(scan, "label", TEXT, own_text(entry_label(scan, entry)), "Call path", .only = IN_TEXT, .is_label = true);
}

static void share_column(struct scan *scan, double ticks) {
    COLUMN(scan, "share", NUMBER, percent_of(ticks, (double)scan->result->explanation->sync_ticks), "% of waiting",
           STYLE_PERCENT, .only = IN_TEXT, .bar = BAR_SYNC);
}

/* Of all ranks, or of the scan's. The sum of the waits that were cut has no pattern, and no figures by rank. */
static double waiting_ticks(const struct scan *scan, const struct entry_of_time *wait) {
    return wait->pattern == NONE       ? wait->ticks
           : scan->rank == NONE        ? (double)wait->over_ranks.sum.whole
           : wait->over_ranks.per_rank ? (double)wait->over_ranks.per_rank[scan->rank].whole
                                       : 0;
}

static double waiting_s(const struct scan *scan, const struct entry_of_time *wait, enum combination combination) {
    return wait->pattern == NONE ? seconds(scan, wait->ticks)
           : scan->rank == NONE  ? statistic_value(scan->result, wait->over_ranks, UNIT_TICKS, combination)
                                 : statistic_of_rank(scan->result, wait->over_ranks, UNIT_TICKS, scan->rank);
}

/* Text has lines for the ranks that waited, and CSV for all. */
static bool skips_rank(const struct scan *scan, const struct entry_of_time *wait) {
    if (scan->rank == NONE || wait->pattern == NONE)
        return scan->rank != NONE && (scan->rank > 0 || scan->format == FORMAT_TEXT);
    return scan->format == FORMAT_TEXT && waiting_ticks(scan, wait) == 0;
}

/* What text and CSV say of the waits in one place, or of one pattern. */
static void waiting_columns(struct scan *scan) {
    const struct entry_of_time *wait = scan->item;
    bool is_spread = scan_has_row(scan) && wait->pattern != NONE && scan->rank == NONE;
    share_column(scan, scan_has_row(scan) ? waiting_ticks(scan, wait) : 0);
    COLUMN(scan, "time_s", NUMBER, waiting_s(scan, wait, OVER_RANKS_SUM), "sum (s)", STYLE_SECONDS,
           .only = IN_TEXT | IN_CSV);
    COLUMN(scan, "max_s", NUMBER, WHEN(is_spread, waiting_s(scan, wait, OVER_RANKS_MAX)), "max (s)", STYLE_SECONDS,
           .only = IN_TEXT);
    COLUMN(scan, "max_rank", WHOLE, WHEN(is_spread, waiting_s(scan, wait, OVER_RANKS_MAX_RANK)), "rank", STYLE_COUNT,
           .only = IN_TEXT);
    COLUMN(scan, "rank", WHOLE,
           WHEN(wait->pattern != NONE && scan->rank != NONE, scan->result->rank_numbers[scan->rank]), .only = IN_CSV);
}

static void pattern_columns(struct scan *scan) {
    const struct entry_of_time *wait = scan->item;
    if (SKIP_IF(scan, skips_rank(scan, wait) ||
                          (scan->format == FORMAT_TEXT &&
                           (double)wait->over_ranks.sum.whole <= scan->result->explanation->tiny_ticks)))
        return;
    waiting_columns(scan);
    COLUMN(scan, "detail", TEXT, patterns[wait->pattern].name);
    COLUMN(scan, "label", TEXT,
           own_text(scan->rank != NONE
                        ? rank_label(scan)
                        : must_format("%s: %s", patterns[wait->pattern].name, patterns[wait->pattern].meaning)),
           "Pattern", .only = IN_TEXT, .is_label = true);
}

static void wait_columns(struct scan *scan) {
    const struct entry_of_time *wait = scan->item;
    if (SKIP_IF(scan, skips_rank(scan, wait)))
        return;
    entry_columns(scan);
    waiting_columns(scan);
    COLUMN(scan, "pattern", TEXT,
           wait->pattern == NONE || (scan->format == FORMAT_TEXT && scan->rank != NONE) ? NULL
                                                                                        : patterns[wait->pattern].name,
           "pattern", .name = "detail", .is_nullable = true);
    stack_column(scan, scan_has_row(scan) ? entry_frame(wait) : NONE);
    STATISTIC(scan, wait->pattern != NONE, wait->over_ranks, UNIT_TICKS, .key = "time_s", .only = IN_JSON);
    if (GROUP(scan, wait->pattern == NONE, .key = "time_s", .only = IN_JSON)) {
        COLUMN(scan, "sum", NUMBER, seconds(scan, wait->ticks));
        group_end(scan);
    }
}

static bool has_threads(const struct scan *scan) {
    return scan->result->explanation && scan->result->explanation->most_threads > 0;
}

static bool has_factor(const struct scan *scan, enum factor factor) {
    return factor == FACTOR_IO ? scan->result->explanation && scan->result->explanation->io_ticks > 0
                               : factor < FACTOR_PROCESS || has_threads(scan);
}

static void cause_columns(struct scan *scan) {
    const struct entry_of_time *cause = scan->item;
    entry_columns(scan);
    share_column(scan, scan_has_row(scan) ? cause->ticks : 0);
    COLUMN(scan, "rank", WHOLE, cause->rank, "rank", STYLE_COUNT, .is_nullable = true);
    COLUMN(scan, "cost_s", NUMBER, seconds(scan, cause->ticks), "cost (s)", STYLE_SECONDS,
           "The waiting of all ranks that came from this rank's time in the call path.");
    code_columns(scan);
    COLUMN(scan, "ratio_to_mean", NUMBER,
           cause->path == NONE || cause->level != LEVEL_RANKS ? cell_index(NONE) : cell_real(cause->ratio_to_mean),
           "x mean", STYLE_FACTOR, "The rank's time there over the mean of all ranks. Null for a cause among threads.",
           IN_TEXT | IN_JSON);
    COLUMN(
        scan, "level", TEXT, cause->path == NONE ? NULL : level_key(cause->level), has_threads(scan) ? "among" : NULL,
        .help =
            "Who waited for it: \"ranks\" in MPI, \"threads\" of the same rank, or those for a \"lock\" that it held.",
        .only = has_threads(scan) ? 0 : IN_JSON, .name = scan->format == FORMAT_CSV ? "detail" : NULL,
        .is_nullable = true);
    COLUMN_IF(scan, cause->path != NONE && cause->level != LEVEL_RANKS, "thread", WHOLE, cause->thread,
              has_threads(scan) ? "thread" : NULL, STYLE_COUNT, "That caused the most of its call path's cost.",
              IN_TEXT | IN_JSON);
}

static void critical_columns(struct scan *scan) {
    const struct entry_of_time *entry = scan->item;
    entry_columns(scan);
    COLUMN(scan, "share", NUMBER, percent_of(entry->ticks, scan->result->explanation->critical_path.total_ticks),
           "% of path", STYLE_PERCENT, .only = IN_TEXT, .bar = BAR_COMPUTE);
    COLUMN(scan, "time_s", NUMBER, seconds(scan, entry->ticks), "time (s)", STYLE_SECONDS,
           "The call path's own time on the critical path.");
    code_columns(scan);
    COLUMN(scan, "imbalance_s", NUMBER, seconds(scan, entry->imbalance_ticks), "imbalance (s)", STYLE_SECONDS,
           "That time less its mean over ranks.");
    COLUMN(scan, "max_rank", WHOLE, entry->rank, "rank", STYLE_COUNT, .only = IN_TEXT | IN_JSON, .is_nullable = true);
}

static void idle_columns(struct scan *scan) {
    const struct entry_of_time *entry = scan->item;
    entry_columns(scan);
    COLUMN(scan, "share", NUMBER, percent_of(entry->ticks, scan->result->explanation->idle.total_ticks), "%",
           STYLE_PERCENT, .only = IN_TEXT, .bar = BAR_COMPUTE);
    COLUMN(
        scan, "cost_s", NUMBER, seconds(scan, entry->ticks), "cost (s)", STYLE_SECONDS,
        "The time in which other threads had no work, while the one that could give them some was in the call path.");
    code_columns(scan);
    COLUMN(scan, "max_rank", WHOLE, entry->rank, "rank", STYLE_COUNT, .only = IN_TEXT | IN_JSON, .is_nullable = true);
}

static void efficiency_columns(struct scan *scan) {
    const struct efficiency *efficiency = scan->item;
    const char *selected = scan->result->selection.stage;
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        COLUMN(scan, factors[factor].key, NUMBER,
               efficiency_factor(efficiency, factor) * (scan->format == FORMAT_TEXT ? 100 : 1), factors[factor].heading,
               STYLE_PERCENT, .only = has_factor(scan, factor) ? 0 : IN_JSON);
    COLUMN(scan, "time_s", NUMBER, seconds(scan, efficiency->elapsed_ticks), "time (s)", STYLE_SECONDS);
    COLUMN(scan, "instant_network_s", NUMBER, seconds(scan, efficiency->instant_ticks), "instant (s)", STYLE_SECONDS,
           "What it would take on a network that takes no time.");
    COLUMN(scan, "useful_mean_s", NUMBER, seconds(scan, efficiency->mean_useful_ticks), .only = IN_JSON);
    COLUMN(scan, "useful_max_s", NUMBER, seconds(scan, efficiency->max_useful_ticks), .only = IN_JSON);
    COLUMN(scan, "name", TEXT, efficiency->stage, .only = IN_CSV);
    COLUMN(scan, "label", TEXT,
           scan->index > 0 ? efficiency->stage
           : selected      ? selected
                           : "Total",
           "Stage", .only = IN_TEXT, .is_label = true);
}

static void stage_columns(struct scan *scan) {
    const struct efficiency *efficiency = scan->item;
    COLUMN(scan, "name", TEXT, efficiency->stage);
    COLUMN(scan, "efficiency", OBJECT, ROWS_AT(efficiency, 1), .rows = efficiency_columns);
}

void waits_document(struct scan *scan) {
    const struct result *result = scan->result;
    const struct explanation *explanation = result->explanation;
    run_columns(scan, "spur.waits/1");
    placement_column(scan);
    COLUMN(scan, "sentences", LIST, ROWS_OF(explanation->sentences), .rows = bare_text);
    COLUMN(scan, "time_s", NUMBER, result_seconds(result, explanation->time_ticks), .help = "Summed over ranks.");
    COLUMN(scan, "sync_s", NUMBER, result_seconds(result, explanation->sync_ticks), .help = "All waiting.");
    COLUMN_IF(scan, true, "io_s", NUMBER, result_seconds(result, explanation->io_ticks), .help = "All file I/O.");
    patterns_group(scan);
    COLUMN(scan, "waits", LIST, ROWS_OF(explanation->waits.list), .rows = wait_columns);
    COLUMN(scan, "causes", LIST, ROWS_OF(explanation->causes.list), .rows = cause_columns);
    COLUMN(scan, "unexplained_s", NUMBER, seconds(scan, explanation->unexplained_ticks));
    COLUMN(scan, "waiting_for_work_s", NUMBER, result_seconds(result, explanation->workless_ticks),
           .help = "Of threads other than the main ones. It is charged with the idle time, and not to the causes.");
    COLUMN(scan, "idle_s", NUMBER, result_seconds(result, explanation->idle_ticks));
    COLUMN(scan, "idle_causes", LIST, ROWS_OF(explanation->idle.list), .rows = idle_columns);
    if (GROUP(scan, true, .key = "critical_path")) {
        COLUMN(scan, "length_s", NUMBER, seconds(scan, explanation->critical_path.total_ticks));
        COLUMN(scan, "paths", LIST, ROWS_OF(explanation->critical_path.list), .rows = critical_columns);
        group_end(scan);
    }
    COLUMN(scan, "efficiency", OBJECT, ROWS_AT(&explanation->efficiency, 1), .rows = efficiency_columns);
    COLUMN(scan, "stages", LIST, ROWS_OF(explanation->stages), .rows = stage_columns);
    message_columns(scan);
    ending_columns(scan);
}

static struct result_table by_rank(void (*columns)(struct scan *), const struct result *result,
                                   struct result_table rows) {
    rows.is_by_rank = true;
    return table_with(columns, result, NULL, rows);
}

/* The waits of each pattern: in text the largest first. */
static struct result_table pattern_table(const struct result *result, struct entry_of_time *waits, bool by_time) {
    enum pattern order[PATTERN_COUNT];
    patterns_by_time(result, order);
    for (uint32_t i = 0; i < PATTERN_COUNT; i++) {
        uint32_t pattern = by_time ? order[i] : i;
        waits[i] = (struct entry_of_time){.pattern = pattern, .over_ranks = result->patterns[pattern]};
    }
    return by_rank(pattern_columns, result, ROWS_AT(waits, PATTERN_COUNT));
}

static void unexplained_columns(struct scan *scan) {
    COLUMN(scan, "cost_s", NUMBER, seconds(scan, scan->result->explanation->unexplained_ticks));
}

static void write_csv(FILE *out, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    struct entry_of_time of_patterns[PATTERN_COUNT];
    fputs(CSV_LONG_HEADINGS, out);
    csv_write_long(out, "patterns", pattern_table(result, of_patterns, false));
    csv_write_long(out, "waits", by_rank(wait_columns, result, ROWS_OF(explanation->waits.list)));
    csv_write_long(out, "causes", table_with(cause_columns, result, NULL, ROWS_OF(explanation->causes.list)));
    csv_write_long(out, "unexplained", table_with(unexplained_columns, result, NULL, ROWS(1)));
    csv_write_long(out, "idle_causes", table_with(idle_columns, result, NULL, ROWS_OF(explanation->idle.list)));
    csv_write_long(out, "critical_path",
                   table_with(critical_columns, result, NULL, ROWS_OF(explanation->critical_path.list)));
    csv_write_long(out, explanation->efficiency.stage ? "stage_efficiency" : "efficiency",
                   table_with(efficiency_columns, result, NULL, ROWS_AT(&explanation->efficiency, 1)));
    csv_write_long(out, "stage_efficiency", table_with(efficiency_columns, result, NULL, ROWS_OF(explanation->stages)));
    write_messages_csv(out, result);
    write_endings_csv(out, result);
}

/* In text, what has no known cause follows the causes. */
static void write_waiting(FILE *out, const struct result *result, unsigned options) {
    const struct explanation *explanation = result->explanation;
    struct entry_of_time of_patterns[PATTERN_COUNT];
    write_title(out, "Kinds of waiting", "");
    text_write_table(out, pattern_table(result, of_patterns, true), "*", options | TEXT_KEEPS_BEGINNINGS);
    write_title(out, explanation->most_threads > 0 ? "Where threads waited" : "Where ranks waited", "");
    text_write_table(out, by_rank(wait_columns, result, ROWS_OF(explanation->waits.list)), "*", options);
    VECTOR(struct entry_of_time) causes = {0};
    for (size_t i = 0; i < explanation->causes.list.count; i++)
        *MUST_ADD(&causes) = explanation->causes.list.items[i];
    if (explanation->unexplained_ticks > explanation->tiny_ticks)
        *MUST_ADD(&causes) =
            (struct entry_of_time){.path = NONE, .rank = NONE, .ticks = explanation->unexplained_ticks};
    write_title(out, "What caused the waiting", "");
    text_write_table(out, table_with(cause_columns, result, NULL, ROWS_OF(causes)),
                     "share cost_s margin_s level rank thread *", options);
    free(causes.items);
}

static void write_critical_path(FILE *out, const struct result *result, unsigned options) {
    const struct entries *critical = &result->explanation->critical_path;
    char *length =
        must_format("%s s", format_number(result_real_seconds(result, critical->total_ticks), STYLE_SECONDS).text);
    write_title(out, "Critical path: ", length);
    free(length);
    text_write_table(out, table_with(critical_columns, result, NULL, ROWS_OF(critical->list)), "*", options);
}

/* A stage that is the whole run would only repeat it. */
static void write_efficiencies(FILE *out, const struct result *result, unsigned options) {
    const struct explanation *explanation = result->explanation;
    VECTOR(struct efficiency) all = {0};
    *MUST_ADD(&all) = explanation->efficiency;
    for (size_t i = 0; explanation->stages.count > 1 && i < explanation->stages.count; i++)
        *MUST_ADD(&all) = explanation->stages.items[i];
    write_title(out, "Efficiency, in %", "");
    struct result_table table = table_with(efficiency_columns, result, NULL, ROWS_OF(all));
    if (explanation->most_threads > 0) {
        text_write_table(out, table, "parallel process thread io time_s label", options);
        write_title(out, "Process efficiency, in %", "");
        text_write_table(out, table, "process load_balance..transfer instant_network_s label", options);
        write_title(out, "Thread efficiency, in %", "");
    }
    text_write_table(out, table, explanation->most_threads > 0 ? "thread..scheduling label" : "*", options);
    free(all.items);
}

static void write_legend(FILE *out, const struct result *result) {
    const struct explanation *explanation = result->explanation;
    if (!legend_begin(out))
        return;
    if (explanation->sync_ticks > 0) {
        text_paragraph(out, "sum, max   ", "Over ranks, each with all its threads. \"rank\" is the one with the most.");
        text_paragraph(out, "cost       ",
                       "The waiting, summed over ranks, that came from this rank spending more of its own time in the "
                       "call path than the ranks that waited, directly or along a chain of waits. \"x mean\" is its "
                       "time there over the mean of all ranks.");
    }
    text_paragraph(out, "imbalance  ",
                   "The critical path is the chain of work that set the length of the run. A call path's imbalance is "
                   "its own time on that chain, less the mean over ranks: what spreading it evenly could save.");
    if (explanation->most_threads > 0) {
        text_paragraph(out, "idle       ",
                       "As a cause or on the critical path, " IDLE_NAME
                       " is a worker's time to wake, and " STARTING_NAME " the time that a new thread takes to start.");
        text_paragraph(
            out, "among      ",
            "Who waited for a cause: other ranks, the threads of its own rank, or those for a lock that it held.");
        text_paragraph(
            out, "parallel   ",
            "The threads' mean share of computing between MPI_Init and MPI_Finalize. It is process x thread.");
        text_paragraph(out, "thread     ",
                       "It is serial regions x thread balance x scheduling. Those are lost to threads without work, to "
                       "waits at barriers and for tasks, and to locks and the runtime itself.");
    }
    text_paragraph_of(out, explanation->most_threads > 0 ? "process    " : "parallel   ",
                      "The %s between MPI_Init and MPI_Finalize. It is load balance x communication, and communication "
                      "is serialisation x transfer. Transfer is lost to the network and to MPI itself; serialisation "
                      "would be lost even on an \"instant\" network.",
                      explanation->most_threads > 0 ? "main threads' mean share of time outside MPI"
                                                    : "main threads' mean share of computing");
    if (explanation->io_ticks > 0)
        text_paragraph(
            out, "not I/O    ",
            "The other factors take file I/O for computing. This one is the share of that time which is no I/O.");
    if (result->code.definitions)
        text_paragraph(out, "+-         ",
                       "A call path's time is measured. Samples divide it among functions, and are right to within "
                       "this, 19 times in 20. "
                       "The line is the function's largest. Where samples are lacking, " BETWEEN_CALLS_NAME
                       " stands under the "
                       "innermost function that the recorded calls before and after share.");
    if (explanation_hides_some(explanation))
        text_paragraph(out, "other      ", "The sum of the lines that are not shown. --all shows them.");
}

static void write_text(FILE *out, const struct result *result, const struct shape *shape, bool wide) {
    const struct explanation *explanation = result->explanation;
    unsigned options = wide ? TEXT_WIDE : 0;
    write_run_lines(out, result);
    fputc('\n', out);
    write_placement_findings(out, result, "");
    for (size_t i = 0; i < explanation->sentences.count; i++)
        text_paragraph_freeing(out, "", must_copy(explanation->sentences.items[i]));
    write_endings(out, result, shape);
    if ((double)explanation->sync_ticks > explanation->tiny_ticks)
        write_waiting(out, result, options);
    if (explanation->idle.list.count > 0 && explanation->idle.total_ticks >= explanation->tiny_ticks) {
        write_title(out, "What ran while other threads had no work", "");
        text_write_table(out, table_with(idle_columns, result, NULL, ROWS_OF(explanation->idle.list)), "*", options);
    }
    write_critical_path(out, result, options);
    write_efficiencies(out, result, options);
    write_messages(out, result);
    write_legend(out, result);
}

void render_waits(FILE *out, enum output_format format, const struct result *result, const struct shape *shape,
                  bool wide) {
    if (format == FORMAT_JSON)
        json_write(out, waits_document, result, NULL);
    else if (format == FORMAT_CSV)
        write_csv(out, result);
    else
        write_text(out, result, shape, wide);
}
