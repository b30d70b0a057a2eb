/* Sentences about the run as a whole. */
#include "analyzer/output/overview.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/grid.h"
#include "analyzer/output/render.h"
#include "formats/base/must.h"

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
    char *text = NULL;
    size_t size = 0;
    FILE *line = must(open_memstream(&text, &size));
    if (result_selects_ranks(result))
        rank_list_write(line, &(struct rank_list){{result->rank_numbers, result->rank_count, result->rank_count}});
    else
        fputs("all ranks", line);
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
    must_succeed(fclose(line) == 0);
    return text;
}

char *helpers_text(const struct result *result) {
    const struct helpers *helpers = &result->helpers;
    struct number_text longest = format_number(result_seconds(result, helpers->longest_ticks), STYLE_DURATION);
    if (helpers->count == 1)
        return must_format("1 other process, which ran for %s, is no MPI rank and is kept out of the ranks' figures. "
                           "--ranks %" PRIu32 " selects it.",
                           longest.text, helpers->rank_numbers[0]);
    return must_format("%" PRIu32 " other processes, which ran for up to %s, are no MPI ranks and are kept out of the "
                       "ranks' figures. --ranks %" PRIu32 "-%" PRIu32 " selects them.",
                       helpers->count, longest.text, helpers->rank_numbers[0],
                       helpers->rank_numbers[helpers->count - 1]);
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
    if (result->failure && findings_leave_complete(&result->findings)) {
        char *failure = text_harmless(result->failure);
        text_paragraph(out, "Failed    ", failure);
        free(failure);
    }
    if (result->helpers.count > 0) {
        char *helpers = helpers_text(result);
        text_paragraph(out, "Helpers   ", helpers);
        free(helpers);
    }
    char *selected = selection_text(result);
    if (result_is_selection(result))
        text_paragraph(out, "Selected  ", selected);
    free(selected);
}

static void write_sync_line(FILE *out, const struct result *result) {
    char *text = NULL;
    size_t size = 0;
    FILE *line = must(open_memstream(&text, &size));
    enum pattern order[PATTERN_COUNT];
    patterns_by_time(result, order);
    for (int i = 0; i < PATTERN_COUNT && pattern_percent(result, order[i]) >= 0.5; i++)
        fprintf(line, "%s%s %s%%", i ? ", " : "", patterns[order[i]].text,
                format_number(pattern_percent(result, order[i]), STYLE_ROUGH).text);
    must_succeed(fclose(line) == 0);
    if (size > 0)
        text_paragraph(out, "Sync      ", text);
    free(text);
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

void write_share_lines(FILE *out, const struct result *result) {
    const struct rows *table = &result->threads.table;
    struct view whole = {result, table, table->list.items, NONE};
    if (result->lacks_waits)
        text_paragraph_of(out, "Time      ", "compute %s%%, comm and sync %s%%, MPI start-up and I/O %s%%",
                          format_number(view_measure(whole, MEASURE_COMPUTE_SHARE), STYLE_PERCENT).text,
                          format_number(view_measure(whole, MEASURE_COMM_SHARE), STYLE_PERCENT).text,
                          format_number(view_measure(whole, MEASURE_MPI_OTHER_SHARE), STYLE_PERCENT).text);
    else if (view_quantity(whole, QUANTITY_TIME, OVER_RANKS_SUM) > 0)
        text_paragraph_of(out, "Time      ", "compute %s%%, comm %s%%, sync %s%%, MPI start-up and I/O %s%%",
                          format_number(view_measure(whole, MEASURE_COMPUTE_SHARE), STYLE_PERCENT).text,
                          format_number(view_measure(whole, MEASURE_COMM_SHARE), STYLE_PERCENT).text,
                          format_number(view_measure(whole, MEASURE_SYNC_SHARE), STYLE_PERCENT).text,
                          format_number(view_measure(whole, MEASURE_MPI_OTHER_SHARE), STYLE_PERCENT).text);
    write_sync_line(out, result);
    const struct matching *matching = &result->matching;
    uint64_t unmatched = matching->unmatched_sends + matching->unmatched_recvs;
    if (matching->matched + unmatched > 0)
        text_paragraph_of(out, "Messages  ", "%" PRIu64 " matched, %" PRIu64 " unmatched%s %s sent", matching->matched,
                          unmatched, result_is_selection(result) ? " in the whole trace; in the Total below," : ",",
                          format_number(view_quantity(whole, QUANTITY_BYTES_SENT, OVER_RANKS_SUM), STYLE_BYTES).text);
    if (view_quantity(whole, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM) > 0)
        text_paragraph_of(
            out, matching->matched + unmatched > 0 ? "          " : "Messages  ", "%s sent in collective operations",
            format_number(view_quantity(whole, QUANTITY_COLLECTIVE_BYTES, OVER_RANKS_SUM), STYLE_BYTES).text);
    write_throttled_lines(out, result);
    if (result->has_samples)
        fputs("Sampled   `spur samples` shows which functions used the CPU\n", out);
}

void write_split_legend(FILE *out, const struct result *result, const struct rows *rows) {
    text_paragraph(out, "% of row   ",
                   "Of the row's own time: comp is outside MPI, sync is waiting for another rank, misc is MPI's "
                   "start-up, shutdown and file I/O, and comm is the rest of MPI. They add up to 100.");
    bar_write_legend(out, "the row's share of the run");
    if (result->lacks_waits)
        text_paragraph(out, "sync -     ",
                       "Here comm includes the waiting. `spur summary` and `spur tree` tell them apart.");
    if (rows_have(rows, QUANTITY_UNFINISHED))
        text_paragraph(out, "*          ",
                       result->selection.snapshot ? "Still open at the snapshot, and counted up to there."
                                                  : "Still open when the records end, and counted up to there.");
    if (rows_have(rows, QUANTITY_THROTTLED))
        text_paragraph(
            out, "~          ",
            "Throttled. All its calls are counted, but its time is only of those before that. The time of the "
            "others, and the calls that they made, are in its caller.");
}

void write_spread_legend(FILE *out) {
    text_paragraph(out, "One call   ",
                   "Over all calls on all ranks. The median and the 95th percentile are within 3.2%, and unknown (-) "
                   "for polls that were folded. min and max are exact. "
                   "The slowest call began at that time after the first record, on that rank.");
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
