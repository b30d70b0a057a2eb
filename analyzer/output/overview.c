/* What every output says of the run as a whole: the columns that open a document, and the lines that open a text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "formats/base/must.h"

static void warning_columns(struct scan *scan) {
    if (SKIP_IF(scan, scan->result->findings.of[scan->index].count == 0))
        return;
    COLUMN(scan, "code", TEXT, finding_code(scan->index));
    COLUMN(scan, "message", TEXT, own_text(result_warning(scan->result, scan->index)));
}

static void selection_columns(struct scan *scan) {
    const struct result *result = scan->result;
    const struct selection *selection = &result->selection;
    COLUMN(scan, "of_ranks", WHOLE, result->trace_rank_count);
    COLUMN(scan, "ranks", LIST, ROWS_AT(result->rank_numbers, result->rank_count), .rows = bare_whole);
    COLUMN(scan, "stage", TEXT, selection->stage, .is_nullable = true);
    COLUMN(scan, "from_s", NUMBER, selection->from_s);
    COLUMN(scan, "to_s", NUMBER, selection->to_s > 0 ? selection->to_s : NAN);
    COLUMN(scan, "callers", TEXT, selection->callers, .is_nullable = true);
    COLUMN_IF(scan, selection->first_step, "first_step", WHOLE, selection->first_step);
    COLUMN_IF(scan, selection->first_step, "last_step", WHOLE, selection->last_step);
    COLUMN_IF(scan, selection->snapshot, "snapshot", WHOLE, selection->snapshot);
}

static void violations_group(struct scan *scan, const char *key, const struct violations *violations,
                             const char *help) {
    if (!GROUP(scan, true, .key = key, .help = help))
        return;
    COLUMN(scan, "messages", WHOLE, violations->messages, .help = "That arrive before they are sent.");
    COLUMN(scan, "collectives", WHOLE, violations->collectives,
           .help = "That a member leaves before one that it needs has come.");
    COLUMN(scan, "largest_gap_s", NUMBER, result_seconds(scan->result, violations->largest_ticks));
    group_end(scan);
}

static void host_clock_columns(struct scan *scan) {
    static const char *const boundings[] = {
        [BOUNDED_ON_BOTH_SIDES] = "both_ways", [BOUNDED_ON_ONE_SIDE] = "one_way", [BOUNDED_NOT_AT_ALL] = "none"};
    const struct result *result = scan->result;
    const struct host_clock *host = scan->item;
    COLUMN(scan, "host", TEXT, host->name);
    COLUMN(scan, "first_shift_s", NUMBER,
           result_real_seconds(result, shift_ticks(&result->clocks, scan->index, host->span.from_ticks)),
           .help = "What was added to the time of its first record.");
    COLUMN(scan, "last_shift_s", NUMBER,
           result_real_seconds(result, shift_ticks(&result->clocks, scan->index, host->span.to_ticks)),
           .help = "What was added to the time of its last record.");
    COLUMN(scan, "traffic", TEXT, boundings[host->bounding],
           .help = "With the reference, also by way of other hosts: both_ways, one_way or none.");
    COLUMN(scan, "uncertainty_s", NUMBER,
           host->bounding == BOUNDED_ON_BOTH_SIDES ? result_seconds(result, host->uncertainty_ticks) : NAN,
           .help = "How far its clock could move against the reference without a new violation.");
}

static bool has_clock_news(const struct host_clocks *clocks) {
    return clocks->is_assessed || violations_count(clocks->before) > 0;
}

static void clocks_columns(struct scan *scan) {
    const struct host_clocks *clocks = &scan->result->clocks;
    COLUMN(scan, "repaired", FLAG, clocks_are_corrected(clocks));
    violations_group(scan, "violations_before", &clocks->before, "Between hosts, in the times as they were recorded.");
    violations_group(scan, "violations_after", &clocks->after, "Between hosts, in the times that all figures are of.");
    COLUMN_IF(scan, clocks->is_assessed, "reference", TEXT, clocks->hosts.items[clocks->reference].name);
    COLUMN_IF(scan, clocks->is_assessed, "hosts", LIST, ROWS_OF(clocks->hosts), .rows = host_clock_columns);
}

/* Keys that came with a later release are optional, so that the schemas accept what an earlier one wrote. */
void run_columns(struct scan *scan, const char *schema) {
    const struct result *result = scan->result;
    COLUMN(scan, "schema", TEXT, schema);
    COLUMN(scan, "ranks", WHOLE, result->rank_count, .help = "How many are selected.");
    COLUMN(scan, "complete", FLAG, findings_leave_complete(&result->findings), .only = IN_JSON);
    COLUMN_IF(scan, true, "failure", TEXT, result->failure, .is_nullable = true, .help = "How the run failed.");
    COLUMN_IF(scan, true, "command", TEXT, result->command, .is_nullable = true);
    COLUMN_IF(scan, result->helpers.count > 0, "helper_ranks", LIST,
              ROWS_AT(result->helpers.rank_numbers, result->helpers.count), .rows = bare_whole);
    if (GROUP(scan, result_is_selection(result) || result->selection.callers, .key = "selection",
              .is_optional = true)) {
        selection_columns(scan);
        group_end(scan);
    }
    COLUMN_IF(scan, has_clock_news(&result->clocks), "clocks", OBJECT, ROWS(1), .rows = clocks_columns,
              .help = "Only where the hosts' clocks disagree, or were not measured.");
    folded_group(scan);
    COLUMN(scan, "warnings", LIST, ROWS(FINDING_COUNT), .rows = warning_columns);
}

void matching_columns(struct scan *scan) {
    COLUMN(scan, "matched", WHOLE, scan->result->matching.matched);
    COLUMN(scan, "unmatched_sends", WHOLE, scan->result->matching.unmatched_sends);
    COLUMN(scan, "unmatched_recvs", WHOLE, scan->result->matching.unmatched_recvs);
    COLUMN(scan, "clock_violations", WHOLE, scan->result->matching.clock_violations);
}

void matching_group(struct scan *scan) {
    if (!GROUP(scan, true, .key = "messages", .help = "Of the whole trace, whatever is selected."))
        return;
    matching_columns(scan);
    group_end(scan);
}

void patterns_group(struct scan *scan) {
    if (!GROUP(scan, !has_totals(&scan->result->folded), .key = "patterns", .is_optional = true,
               .help = "The kinds of waiting that make up sync_s."))
        return;
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++)
        STATISTIC(scan, true, scan->result->patterns[pattern], UNIT_TICKS, .key = patterns[pattern].key);
    group_end(scan);
}

void write_title(FILE *out, const char *kind, const char *name) {
    char *harmless = text_harmless(name);
    char *title = must_format("== %s%s ", kind, harmless);
    text_shorten(title, look_columns());
    fprintf(out, "\n%s%s%s%s", tone(TONE_TITLE), title, tone(TONE_NONE), tone(TONE_HEADING));
    for (size_t width = text_width(title); width < look_columns(); width++)
        fputc('=', out);
    fprintf(out, "%s\n", tone(TONE_NONE));
    free(title);
    free(harmless);
}

char *selection_text(const struct result *result) {
    const struct selection *selection = &result->selection;
    struct text_buffer text;
    FILE *line = text_begin(&text);
    char *ranks = rank_list_text(&(struct rank_list){{result->rank_numbers, result->rank_count, result->rank_count}});
    fputs(result_selects_ranks(result) ? ranks : "all ranks", line);
    free(ranks);
    if (result_has_window(result))
        fprintf(line, ", from %g s to ", selection->from_s);
    if (result_has_window(result))
        fprintf(line, selection->to_s > 0 ? "%g s" : "the end", selection->to_s);
    if (selection->first_step)
        fprintf(line, ", steps %" PRIu64 " to %" PRIu64, selection->first_step, selection->last_step);
    if (selection->snapshot)
        fprintf(line, ", each up to its snapshot %" PRIu64, selection->snapshot);
    if (selection->stage) {
        fputs(", in stage ", line);
        text_write(line, selection->stage);
    }
    return text_end(&text);
}

char *helpers_text(const struct result *result) {
    const struct helpers *helpers = &result->helpers;
    struct number_text longest = format_number(result_seconds(result, helpers->longest_ticks), STYLE_DURATION);
    const char *where = result_is_selection(result) ? " in the selection" : "";
    if (helpers->count == 1)
        return must_format("1 other process, which ran for %s%s, is no MPI rank and is kept out of the ranks' figures. "
                           "--ranks %" PRIu32 " selects it.",
                           longest.text, where, helpers->rank_numbers[0]);
    return must_format(
        "%" PRIu32 " other processes, which ran for up to %s%s, are no MPI ranks and are kept out of the "
        "ranks' figures. --ranks %" PRIu32 "-%" PRIu32 " selects them.",
        helpers->count, longest.text, where, helpers->rank_numbers[0], helpers->rank_numbers[helpers->count - 1]);
}

static char *violations_text(const struct result *result, struct violations violations) {
    if (violations_count(violations) == 0)
        return must_copy("none");
    return must_format("%" PRIu64 " message%s and %" PRIu64 " collective%s, by up to %s", violations.messages,
                       plural(violations.messages), violations.collectives, plural(violations.collectives),
                       format_number(result_seconds(result, violations.largest_ticks), STYLE_DURATION).text);
}

static void write_clock_line(FILE *out, const struct result *result) {
    char *before = violations_text(result, result->clocks.before);
    char *after = violations_text(result, result->clocks.after);
    if (clocks_are_corrected(&result->clocks))
        text_paragraph_of(out, "Clocks    ", "repaired. Violations between hosts before: %s; after: %s", before, after);
    else
        text_paragraph_of(out, "Clocks    ", "as recorded. Violations between hosts: %s", before);
    free(before);
    free(after);
}

void write_run_lines(FILE *out, const struct result *result) {
    static const char label[] = "Program   ";
    if (result->command) {
        char *command = text_harmless(result->command);
        text_shorten(command, look_columns() - (sizeof label - 1));
        fprintf(out, "%s%s\n", label, command);
        free(command);
    }
    char threads[32] = "";
    if (result->threads.location_count > result->rank_count && !result_selects_ranks(result))
        (void)snprintf(threads, sizeof threads, ", %" PRIu32 " threads", result->threads.location_count);
    text_paragraph_of(out, "Run       ", "%" PRIu32 " rank%s%s, %s s from the first record to the last",
                      result->job_rank_count, plural(result->job_rank_count), threads,
                      format_number(result_duration_s(result), STYLE_SECONDS).text);
    if (!findings_leave_complete(&result->findings))
        text_paragraph_of(out, "          ",
                          "%sINCOMPLETE%s: the figures cover only what was recorded. The warnings say why.",
                          tone(TONE_WARNING), tone(TONE_NONE));
    if (result->failure && result->findings.of[FINDING_KILLED].count == 0)
        text_paragraph_freeing(out, "Failed    ", must_copy(result->failure));
    write_folded_line(out, result);
    if (has_clock_news(&result->clocks))
        write_clock_line(out, result);
    if (result->helpers.count > 0)
        text_paragraph_freeing(out, "Helpers   ", helpers_text(result));
    if (result_is_selection(result))
        text_paragraph_freeing(out, "Selected  ", selection_text(result));
}

static void write_sync_line(FILE *out, const struct result *result) {
    struct text_buffer text;
    FILE *line = text_begin(&text);
    enum pattern order[PATTERN_COUNT];
    patterns_by_time(result, order);
    for (int i = 0; i < PATTERN_COUNT && pattern_percent(result, order[i]) >= 0.5; i++)
        fprintf(line, "%s%s %s%%", i ? ", " : "", patterns[order[i]].text,
                format_number(pattern_percent(result, order[i]), STYLE_ROUGH).text);
    if (*text_end(&text))
        text_paragraph(out, "Sync      ", text.text);
    free(text.text);
}

static void write_throttled_lines(FILE *out, const struct result *result) {
    enum { MOST_LINES = 5, NAME_COLUMNS = 80 };
    for (size_t i = 0; i < result->throttled.count && i < MOST_LINES; i++) {
        char *name = text_harmless(result->throttled.items[i].name);
        text_shorten(name, NAME_COLUMNS);
        fprintf(out, "%-10s%" PRIu64 " calls of %s\n", i == 0 ? "Throttled" : "", result->throttled.items[i].calls,
                name);
        free(name);
    }
    if (result->throttled.count > MOST_LINES)
        fprintf(out, "          and calls of %zu more, which --all shows with a ~\n",
                result->throttled.count - MOST_LINES);
}

static void write_time_line(FILE *out, struct view whole) {
    static const struct {
        const char *name;
        enum measure share;
        bool is_always_shown;
    } parts[] = {{"compute", MEASURE_COMPUTE_SHARE, true}, {"comm", MEASURE_COMM_SHARE, true},
                 {"sync", MEASURE_SYNC_SHARE, true},       {"I/O", MEASURE_IO_SHARE, false},
                 {"idle", MEASURE_IDLE_SHARE, false},      {"MPI start-up", MEASURE_MPI_OTHER_SHARE, true}};
    bool lacks_waits = whole.result->lacks_waits;
    char *text = NULL;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        double percent = view_measure(whole, parts[i].share);
        if ((percent > 0 || parts[i].is_always_shown) && !(lacks_waits && parts[i].share == MEASURE_SYNC_SHARE))
            must_append(&text, "%s%s%s %s%%", text ? ", " : "", parts[i].name,
                        lacks_waits && parts[i].share == MEASURE_COMM_SHARE ? " and sync" : "",
                        format_number(percent, STYLE_PERCENT).text);
    }
    text_paragraph_freeing(out, "Time      ", text);
}

/* Most programs read a little as they start, which is not worth a line. */
static void write_io_line(FILE *out, struct view whole) {
    const double notable_share = 0.05;
    double working_s = view_quantity(whole, QUANTITY_TIME, OVER_RANKS_SUM) -
                       view_quantity(whole, QUANTITY_MPI_OTHER, OVER_RANKS_SUM) -
                       view_quantity(whole, QUANTITY_IDLE, OVER_RANKS_SUM);
    /* One rank may do it all. */
    if (view_quantity(whole, QUANTITY_IO, OVER_RANKS_MAX) > notable_share * working_s / whole.result->rank_count)
        text_paragraph_of(
            out, "I/O       ", "%s read, %s written. `spur io` shows the files, and what to try",
            format_number(view_quantity(whole, QUANTITY_BYTES_READ, OVER_RANKS_SUM), STYLE_BYTES).text,
            format_number(view_quantity(whole, QUANTITY_BYTES_WRITTEN, OVER_RANKS_SUM), STYLE_BYTES).text);
}

void write_share_lines(FILE *out, const struct result *result) {
    const struct rows *table = &result->threads.table;
    struct view whole = {result, table, table->list.items, NONE};
    if (result->lacks_waits || view_quantity(whole, QUANTITY_TIME, OVER_RANKS_SUM) > 0)
        write_time_line(out, whole);
    write_sync_line(out, result);
    const struct matching *matching = &result->matching;
    uint64_t unmatched = matching->unmatched_sends + matching->unmatched_recvs;
    if (matching->matched + unmatched > 0)
        text_paragraph_of(out, "Messages  ", "%" PRIu64 " matched, %" PRIu64 " unmatched%s%s %s sent",
                          matching->matched, unmatched, result_unmatched_scope(result),
                          result_is_selection(result) ? " in the whole trace; in the Total below," : ",",
                          format_number(view_quantity(whole, QUANTITY_BYTES_SENT, OVER_RANKS_SUM), STYLE_BYTES).text);
    if (view_quantity(whole, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM) > 0)
        text_paragraph_of(
            out, matching->matched + unmatched > 0 ? "          " : "Messages  ", "%s sent in collective operations",
            format_number(view_quantity(whole, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM), STYLE_BYTES).text);
    write_io_line(out, whole);
    write_throttled_lines(out, result);
}

void render_warnings(FILE *out, const struct result *result, bool has_tone) {
    for (int kind = 0; kind < FINDING_COUNT; kind++) {
        if (result->findings.of[kind].count == 0)
            continue;
        char *message = result_warning(result, kind);
        fprintf(out, "spur: %swarning:%s ", has_tone ? tone(TONE_WARNING) : "", has_tone ? tone(TONE_NONE) : "");
        text_write(out, message);
        fputc('\n', out);
        free(message);
    }
}
