/* `spur explain` and `spur predict`. docs/explain.md defines each figure. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/writers.h"
#include "analyzer/result/phrases.h"
#include "formats/base/must.h"

enum { SCREEN_LINES = 30, SCREEN_COLUMNS = 100, LABEL_COLUMNS = 10, PARAGRAPH_LINES = 4, HOTTEST_FUNCTIONS = 3 };

static double seconds(const struct scan *scan, double ticks) {
    return result_real_seconds(scan->result, ticks);
}

static bool is_of_stretch(const struct result *result) {
    return result->folded.effect == FOLD_LEFT_OUT;
}

static const char *analysed_name(const struct result *result) {
    return is_of_stretch(result) ? "stretch" : "run";
}

static void time_column(struct scan *scan) {
    COLUMN(scan, "time_s", NUMBER, result_analysed_s(scan->result),
           .help = "From the run's first record to its last. Where folded time is left out: of the selected stretch.");
}

/* By tone. */
static const struct {
    const char *key, *name;
} time_parts[BAR_PARTS] = {{"compute_s", "compute"}, {"comm_s", "communication"}, {"sync_s", "waiting"},
                           {"io_s", "I/O"},          {"mpi_other_s", "start-up"}, {"idle_s", "idle"}};

static double part_s(const struct result *result, int part) {
    const struct explanation *all = result->explanation;
    uint128 ticks[BAR_PARTS] = {all->time_ticks,      all->comm_ticks + all->runtime_ticks,
                                all->sync_ticks,      all->io_ticks,
                                all->mpi_other_ticks, all->idle_ticks};
    for (int other = 1; other < BAR_PARTS; other++)
        ticks[TONE_COMPUTE] -= ticks[other];
    return result_seconds(result, ticks[part]);
}

static char *command_of(const struct advice_view *view, const struct advised_change *finding) {
    bool takes_steps = strcmp(finding->command, "steps") == 0;
    return must_format("spur %s %s%s%s%s", finding->command, view->trace, takes_steps ? "" : view->selection,
                       finding->options ? " " : "", finding->options ? finding->options : "");
}

static void finding_columns(struct scan *scan) {
    const struct advised_change *finding = scan->item;
    const struct code *code = &scan->result->code;
    COLUMN(scan, "kind", TEXT, advice_kind_key(finding->kind));
    COLUMN(scan, "saving_s", NUMBER, seconds(scan, finding->saving_ticks),
           .help = "In seconds of the run, if this alone is changed.");
    COLUMN(scan, "change", TEXT, finding->change, .help = "What that saving assumes.");
    COLUMN(scan, "text", TEXT, finding->text);
    COLUMN(scan, "advice", TEXT, finding->advice, .help = "What to try.");
    COLUMN(scan, "command", TEXT, own_text(command_of(scan->context, finding)), .help = "That shows the detail.");
    code_column(scan, scan_has_row(scan) ? (struct code_place){finding->frame, finding->has_line}
                                         : (struct code_place){NONE, false});
    COLUMN(scan, "code", TEXT,
           finding->frame == NONE ? ABSENT : own_text(code_text(code, finding->frame, finding->has_line)),
           .only = IN_CSV, .name = "function");
    COLUMN_IF(scan, finding->event, "event", TEXT, finding->event,
              .help = "Where samples do not say which function it is.");
    COLUMN(scan, "ranks", LIST, ROWS_OF(finding->ranks.ranks), .rows = bare_whole);
    COLUMN(scan, "ranks", TEXT, own_text(rank_list_text(&finding->ranks)), .only = IN_CSV, .name = "where");
}

static void unseen_columns(struct scan *scan) {
    const struct blind_spot *spot = scan->item;
    COLUMN(scan, "kind", TEXT, spot->key);
    COLUMN(scan, "percent", NUMBER, 100 * spot->share, .help = "Of the time of all threads, where that is known.");
    COLUMN(scan, "text", TEXT, spot->text);
}

static void unseen_column(struct scan *scan) {
    COLUMN(scan, "unseen", LIST, ROWS_OF(scan->result->advice.unseen), .rows = unseen_columns,
           .help = "What spur could not see.");
}

static struct result_table findings_of(const struct result *result, const struct advice_view *view) {
    return table_with(
        finding_columns, result, view,
        ROWS_AT(result->advice.findings.items, earlier(result->advice.findings.count, view->most_findings)));
}

void explain_document(struct scan *scan) {
    const struct result *result = scan->result;
    run_columns(scan, "spur.explain/1");
    time_column(scan);
    if (GROUP(scan, true, .key = "thread_time", .help = "Summed over the selected ranks and their threads.")) {
        for (int part = 0; part < BAR_PARTS; part++)
            COLUMN(scan, time_parts[part].key, NUMBER, part_s(result, part));
        group_end(scan);
    }
    COLUMN(scan, "findings", LIST, findings_of(result, scan->context), .rows = finding_columns,
           .help = "The largest saving first.");
    unseen_column(scan);
}

static void write_bar_lines(FILE *out, const struct result *result) {
    double all_s = result_seconds(result, result->explanation->time_ticks);
    struct bar bar;
    char *legend = NULL;
    for (int part = 0; part < BAR_PARTS; part++) {
        bar.percents[part] = percent_of(part_s(result, part), all_s);
        if (bar.percents[part] >= 0.5)
            must_append(&legend, "%s%s%s%s %s %.0f%%", legend ? "  " : "", tone(part), bar_texture(part),
                        tone(TONE_NONE), time_parts[part].name, bar.percents[part]);
    }
    if (!legend)
        return;
    fprintf(out, "%-*s", LABEL_COLUMNS, "Time");
    bar_write(out, bar, (int)look_columns() - LABEL_COLUMNS);
    fputc('\n', out);
    text_paragraph(out, "          ", legend);
    free(legend);
}

/* It frees the text. */
static void write_short_paragraph(FILE *out, const char *label, char *text, size_t line_count) {
    char *harmless = text_harmless(text);
    size_t width = look_columns() - strlen(label);
    text_shorten(harmless, line_count == 1 ? width : line_count * (width - width / 10));
    text_paragraph(out, label, harmless);
    free(harmless);
    free(text);
}

/* Where the findings say nothing of that. */
static void write_hottest(FILE *out, const struct result *result, size_t finding_count) {
    const struct code_table *functions = &result->code_tables.of[BY_FUNCTION];
    char *text = NULL;
    for (size_t i = 0; i < finding_count; i++)
        if (result->advice.findings.items[i].kind == ADVICE_HOT_CODE)
            return;
    for (size_t i = 0, count = 0; i < functions->rows.count && count < HOTTEST_FUNCTIONS; i++) {
        const struct code_row *row = &functions->rows.items[i];
        double percent = percent_of((double)row->ticks.sum.whole, result->code_tables.all_ticks);
        if (row->samples == 0 || row->frame == NONE || percent < 1 ||
            (double)row->ticks.sum.whole <= code_row_margin_ticks(&result->code_tables, row))
            continue;
        char *name = code_text(&result->code, row->frame, false);
        must_append(&text, "%s%s %.1f%%", count++ ? ", " : "", name, percent);
        free(name);
    }
    if (text)
        write_short_paragraph(out, "Hottest   ", text, 1);
}

/* Where a line of so many bytes ends: best before an option, then between words, and else within one. */
struct command_break {
    size_t length;
    bool is_blank, is_quoted;
};

static struct command_break find_break(const char *rest, size_t room, bool is_quoted) {
    struct command_break option = {0};
    struct command_break word = {0};
    struct command_break any = {1, false, is_quoted};
    for (size_t at = 0; at <= room; at++) {
        if (!is_quoted && rest[at] == ' ')
            *(rest[at + 1] == '-' ? &option : &word) = (struct command_break){at, true, false};
        if (at > 0 && (rest[at] & 0xC0) != 0x80)
            any = (struct command_break){at, false, is_quoted};
        is_quoted ^= rest[at] == '\'';
        at += !is_quoted && rest[at] == '\\';
    }
    return option.length ? option : word.length ? word : any;
}

/* It frees the command. A long one is broken so that it can still be pasted. */
static void write_command(FILE *out, char *command) {
    char *harmless = text_harmless(command);
    const char *rest = harmless;
    const char *start = "   $ ";
    for (struct command_break cut = {0}; strlen(start) + strlen(rest) > look_columns();
         rest += cut.length + cut.is_blank) {
        cut = find_break(rest, look_columns() - strlen(start) - strlen(" \\"), cut.is_quoted);
        fprintf(out, "%s%.*s%s\\\n", start, (int)cut.length, rest, cut.is_blank ? " " : cut.is_quoted ? "'" : "");
        start = cut.is_blank ? "       " : cut.is_quoted ? "'" : "";
    }
    fprintf(out, "%s%s\n", start, rest);
    free(harmless);
    free(command);
}

static void write_finding(FILE *out, const struct result *result, const struct advice_view *view, size_t index,
                          size_t line_count) {
    const struct advised_change *finding = &result->advice.findings.items[index];
    const char *label = advice_kind_label(finding->kind);
    double saving_s = result_real_seconds(result, finding->saving_ticks);
    text_paragraph_of(out, "", "%s%zu. %c%s: %s (%s%% of the %s) %s%s%s", tone(TONE_TITLE), index + 1,
                      toupper((unsigned char)label[0]), label + 1, rough_seconds(saving_s).text,
                      format_number(percent_of(saving_s, result_analysed_s(result)), STYLE_ROUGH).text,
                      analysed_name(result), finding->kind == ADVICE_HANG ? "" : "less ", finding->change,
                      tone(TONE_NONE));
    write_short_paragraph(out, "   ", must_format("%s %s", finding->text, finding->advice), line_count);
    write_command(out, command_of(view, finding));
}

static void write_unseen(FILE *out, const struct result *result, size_t line_count) {
    char *text = NULL;
    for (size_t i = 0; i < result->advice.unseen.count; i++)
        must_append(&text, "%s%s", text ? " " : "", result->advice.unseen.items[i].text);
    if (text)
        write_short_paragraph(out, "Not seen  ", text, line_count);
}

/* The caller frees it. */
static char *screen_of(const struct result *result, const struct advice_view *view, size_t finding_count,
                       bool has_gaps) {
    size_t line_count = view->fits_screen ? PARAGRAPH_LINES + 1 : SCREEN_LINES;
    size_t all_count = result->advice.findings.count;
    struct text_buffer text;
    FILE *out = text_begin(&text);
    write_run_lines(out, result);
    write_bar_lines(out, result);
    write_hottest(out, result, finding_count);
    write_unseen(out, result, line_count);
    for (size_t i = 0; i < finding_count; i++) {
        fputs(i == 0 || has_gaps ? "\n" : "", out);
        write_finding(out, result, view, i, line_count);
    }
    if (all_count == 0)
        text_paragraph_of(out, "\n",
                          "No change that spur can predict would save 2%% of this %s, beyond the samples' margin.",
                          analysed_name(result));
    if (result->rank_count < result->job_rank_count && strstr(view->selection, "--ranks"))
        text_paragraph(out, "",
                       "Only these ranks' code was changed. Without --ranks, spur also tries whom they wait for.");
    if (finding_count < all_count)
        text_paragraph_of(out, "", "--all shows %zu smaller finding%s.", all_count - finding_count,
                          plural(all_count - finding_count));
    return text_end(&text);
}

static size_t count_lines(const char *text) {
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* The gaps between findings go first, and then the smallest findings. */
static void write_screen(FILE *out, const struct result *result, const struct advice_view *view) {
    struct look look = look_set((struct look){0});
    look_set((struct look){earlier(look.columns, SCREEN_COLUMNS), look.is_rich, look.has_blocks});
    size_t count = earlier(result->advice.findings.count, view->most_findings);
    char *screen = screen_of(result, view, count, true);
    for (; view->fits_screen && count > 0 && count_lines(screen) > SCREEN_LINES; count--) {
        free(screen);
        screen = screen_of(result, view, count, false);
    }
    fputs(screen, out);
    free(screen);
    look_set(look);
}

void render_explain(FILE *out, enum output_format format, const struct result *result, const struct advice_view *view) {
    if (format == FORMAT_JSON)
        json_write(out, explain_document, result, view);
    else if (format == FORMAT_CSV)
        csv_write(out, findings_of(result, view), "*", true);
    else
        write_screen(out, result, view);
}

static char *change_text(const struct proposed_change *change) {
    return change->kind == CHANGE_FASTER && isinf(change->factor) ? must_format("%s taking no time", change->name)
           : change->kind == CHANGE_FASTER  ? must_format("%s %g times as fast", change->name, change->factor)
           : change->kind == CHANGE_BALANCE ? must_format("%s balanced", change->name)
                                            : must_copy("a network that takes no time");
}

static double predicted_s(const struct result *result, double saving_ticks) {
    if (is_of_stretch(result))
        return result_analysed_s(result) - result_real_seconds(result, saving_ticks);
    return result_real_seconds(result, (double)(result->last_ticks - earlier(result->first_ticks, result->last_ticks)) -
                                           saving_ticks);
}

/* CSV has one more row, for all changes together. */
static void change_columns(struct scan *scan) {
    const struct advice *advice = &scan->result->advice;
    const struct predicted_change *own =
        scan_has_row(scan) && scan->index < advice->changes.count ? &advice->changes.items[scan->index] : NULL;
    double saving_ticks = own ? own->saving_ticks : advice->saving_ticks;
    COLUMN(scan, "kind", TEXT, own ? change_kind_key(own->change.kind) : "all");
    COLUMN(scan, "name", TEXT, own ? own->change.name : NULL, .is_nullable = true);
    COLUMN(scan, "factor", NUMBER, own && own->change.kind == CHANGE_FASTER ? own->change.factor : NAN);
    COLUMN(scan, "predicted_s", NUMBER, predicted_s(scan->result, saving_ticks),
           is_of_stretch(scan->result) ? "stretch (s)" : "run (s)", STYLE_SECONDS, "With this change alone.");
    COLUMN(scan, "saving_s", NUMBER, seconds(scan, saving_ticks), "saving (s)", STYLE_SECONDS);
    COLUMN(scan, "margin_s", NUMBER, own && own->margin_ticks > 0 ? seconds(scan, own->margin_ticks) : NAN, "+- (s)",
           STYLE_SECONDS, "By how much the samples may put the saving off, 19 times in 20.");
    COLUMN(scan, "changed_s", NUMBER, own ? seconds(scan, own->ticks) : NAN, "applies to (s)", STYLE_SECONDS,
           "The recorded time that it changes, over all ranks and threads.");
    COLUMN(scan, "label", TEXT, own ? own_text(change_text(&own->change)) : ABSENT, "Each change by itself",
           .only = IN_TEXT, .is_label = true);
}

void predict_document(struct scan *scan) {
    const struct result *result = scan->result;
    run_columns(scan, "spur.predict/1");
    time_column(scan);
    COLUMN(scan, "predicted_s", NUMBER, predicted_s(result, result->advice.saving_ticks),
           .help = "The same with all changes.");
    COLUMN(scan, "saving_s", NUMBER, seconds(scan, result->advice.saving_ticks),
           .help = "Negative if the run would be slower.");
    COLUMN(scan, "changes", LIST, ROWS(result->advice.changes.count), .rows = change_columns);
    unseen_column(scan);
}

/* Less is rounding, or noise. */
#define NOTHING_SHARE 0.001

static void write_remarks(FILE *out, const struct result *result) {
    const struct advice *advice = &result->advice;
    for (const struct predicted_change *own = advice->changes.items;
         own < advice->changes.items + advice->changes.count; own++) {
        const char *name = own->change.name;
        if (name && own->ticks == 0)
            text_paragraph_freeing(out, "",
                                   must_format("No time of %s was found%s, so that change does nothing.", name,
                                               result_is_selection(result) ? " in the selection"
                                               : result->has_samples       ? ": it has no samples"
                                                                           : ". Record with --sample"));
        else if (own->change.kind == CHANGE_FASTER && own->change.factor > 1 &&
                 own->saving_ticks < NOTHING_SHARE * own->ticks / result->threads.location_count)
            text_paragraph_freeing(
                out, "",
                must_format("%s lies off the critical path: whoever runs it would only wait longer afterwards.", name));
        else if (own->change.kind == CHANGE_BALANCE && result->rank_count > 1 &&
                 fabs(own->saving_ticks) < NOTHING_SHARE * own->ticks / result->threads.location_count)
            text_paragraph(out, "",
                           "Balancing evens out the ranks' sums between two collectives over all of them. It does not "
                           "show the gain where they take turns at being slow in between.");
    }
}

static void write_prediction(FILE *out, const struct result *result, bool wide) {
    const struct advice *advice = &result->advice;
    double saving_s = result_real_seconds(result, advice->saving_ticks);
    const char *scope = is_of_stretch(result) ? " for the selected stretch" : "";
    write_run_lines(out, result);
    if (advice->changes.count == 0)
        text_paragraph_of(out, "Predicted ", "%s s%s with no change. Try --faster, --balance or --instant-network.",
                          format_number(predicted_s(result, advice->saving_ticks), STYLE_SECONDS).text, scope);
    else
        text_paragraph_of(out, "Predicted ", "%s%s s%s%s, which is %s (%s%%) %s", tone(TONE_TITLE),
                          format_number(predicted_s(result, advice->saving_ticks), STYLE_SECONDS).text, tone(TONE_NONE),
                          scope, rough_seconds(fabs(saving_s)).text,
                          format_number(percent_of(fabs(saving_s), result_analysed_s(result)), STYLE_PERCENT).text,
                          saving_s < 0 ? "more" : "less");
    write_unseen(out, result, SCREEN_LINES);
    if (advice->changes.count == 0)
        return;
    fputc('\n', out);
    text_write_table(out, table_with(change_columns, result, NULL, ROWS(advice->changes.count)), "*",
                     TEXT_KEEPS_BEGINNINGS | (wide ? TEXT_WIDE : 0));
    write_remarks(out, result);
}

void render_predict(FILE *out, enum output_format format, const struct result *result, bool wide) {
    if (format == FORMAT_JSON)
        json_write(out, predict_document, result, NULL);
    else if (format == FORMAT_CSV)
        csv_write(out, table_with(change_columns, result, NULL, ROWS(result->advice.changes.count + 1)), "*", true);
    else
        write_prediction(out, result, wide);
}
