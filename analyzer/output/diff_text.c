/* `spur diff` as text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/compare/blame.h"
#include "analyzer/output/diff.h"
#include "analyzer/output/overview.h"
#include "analyzer/output/table.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"

enum { MOST_NAMED = 6, NAME_COLUMNS = 60, MOST_INDENT = 20 };

struct page {
    FILE *out;
    const struct comparison *comparison;
    bool wide, has_flops, has_mpi, has_scaling, has_stages, has_throttled, has_noise;
    bool has_sent, has_collective; /* those bytes changed in some row */
};

static const struct change *change_at(const struct page *page, size_t index) {
    return &page->comparison->changes.items[index];
}

/* The caller frees it. */
static char *name_of(const struct page *page, const struct change *change) {
    bool names_stage = !page->comparison->is_tree && page->has_stages && change->depth == 2;
    return must_format("%s%s%s", names_stage ? change_at(page, change->parent)->name : "", names_stage ? " > " : "",
                       change->name);
}

static void write_side(FILE *out, const char *label, const struct side *side) {
    char *line =
        must_format("%s: %" PRIu32 " rank%s, %s%s%s%s%s", side->path, side->rank_count, plural(side->rank_count),
                    format_number(side->elapsed_s, STYLE_DURATION).text, side->selection,
                    !side->is_complete ? ", INCOMPLETE"
                    : side->failure    ? ", FAILED"
                                       : "",
                    side->command ? ". " : "", side->command ? side->command : "");
    char *harmless = text_harmless(line);
    text_shorten(harmless, look_columns() - strlen(label));
    fprintf(out, "%s%s\n", label, harmless);
    free(harmless);
    free(line);
}

static void write_change(const struct page *page) {
    const struct side *sides = page->comparison->sides;
    double change_s = sides[NEW].elapsed_s - sides[OLD].elapsed_s;
    const char *who = sides[OLD].helpers || sides[NEW].helpers ? "Without helpers, the" : "The";
    if (change_s == 0)
        fprintf(page->out, "Change    %s new run takes the same time.", who);
    else
        fprintf(page->out, "Change    %s new run takes %s %s (%s%%).", who,
                format_number(fabs(change_s), STYLE_DURATION).text, change_s > 0 ? "longer" : "less",
                format_change(comparison_percent(page->comparison), STYLE_PERCENT).text);
    fputc('\n', page->out);
    const struct change *culprit = page->comparison->order == FIGURE_TIME ? comparison_culprit(page->comparison) : NULL;
    if (!culprit)
        return;
    bool is_outside = culprit->kind == REGION_STAGE;
    char *name = name_of(page, culprit);
    char *text =
        must_format("%s%s: %s%s.", is_outside ? "Outside any event, in " : "", name,
                    format_change(change_of(culprit, is_outside ? FIGURE_SELF : FIGURE_TIME), STYLE_DURATION).text,
                    change_is_noise(page->comparison, culprit) ? ", which is within noise" : "");
    text_paragraph(page->out, "Largest   ", text);
    free(text);
    free(name);
}

/* The caller frees it. */
static char *helpers_in_words(const struct side *helpers) {
    return helpers ? must_format("%" PRIu32 ", which ran for %s%s", helpers->rank_count,
                                 helpers->rank_count > 1 ? "up to " : "",
                                 format_number(helpers->elapsed_s, STYLE_DURATION).text)
                   : must_copy("none");
}

static void write_helpers(FILE *out, const struct side *sides) {
    if (!sides[OLD].helpers && !sides[NEW].helpers)
        return;
    char *before = helpers_in_words(sides[OLD].helpers);
    char *after = helpers_in_words(sides[NEW].helpers);
    char *text = must_format("The old run has %s, and the new run %s. These processes are no MPI ranks, and are in no "
                             "other figure here. --program or --ranks selects them.",
                             before, after);
    text_paragraph(out, "Helpers   ", text);
    free(text);
    free(after);
    free(before);
}

/* Those that only that side has, but not what lies below them in a tree. */
static void write_lone_rows(const struct page *page, const char *label, int side) {
    char *text = NULL;
    size_t size = 0;
    size_t count = 0;
    FILE *line = must(open_memstream(&text, &size));
    for (size_t i = 1; i < page->comparison->changes.count; i++) {
        const struct change *change = change_at(page, i);
        if (change->rows[!side] || !change_at(page, change->parent)->rows[!side] || count++ >= MOST_NAMED)
            continue;
        char *name = name_of(page, change);
        text_shorten(name, NAME_COLUMNS);
        fprintf(line, "%s%s", count > 1 ? ", " : "", name);
        free(name);
    }
    if (count > MOST_NAMED)
        fprintf(line, " and %zu more", count - MOST_NAMED);
    must_succeed(fclose(line) == 0);
    if (count > 0)
        text_paragraph(page->out, label, text);
    free(text);
}

static void add_change(struct text_table *table, const struct change *change, enum figure figure,
                       enum number_style style) {
    table_add(table, format_change(change_of(change, figure), style).text);
}

static void add_headings(const struct page *page, struct text_table *table, const char *name) {
    table_add_headings(table, "old|new|change|%");
    if (page->has_noise)
        table_add(table, "");
    table_add_headings(table, "self|calls");
    if (page->has_mpi)
        table_add_headings(table, "comp|comm|sync");
    if (page->has_flops)
        table_add(table, "flops");
    if (page->has_sent)
        table_add(table, "sent");
    if (page->has_collective)
        table_add(table, "collective");
    if (page->has_scaling)
        table_add_headings(table, "speed-up|eff %");
    table->column_count = table->cells.count;
    table_add(table, name);
}

static void add_line(const struct page *page, struct text_table *table, const struct change *change) {
    for (int side = 0; side < SIDE_COUNT; side++)
        table_add_number(table, change->rows[side] ? change_figure(change, side, FIGURE_TIME) : NAN, STYLE_DURATION);
    add_change(table, change, FIGURE_TIME, STYLE_DURATION);
    table_add(table, !change->rows[OLD]   ? "new"
                     : !change->rows[NEW] ? "gone"
                                          : format_change(change_percent(change, FIGURE_TIME), STYLE_PERCENT).text);
    if (page->has_noise)
        table_add(table, change_is_noise(page->comparison, change) ? "noise" : "");
    add_change(table, change, FIGURE_SELF, STYLE_DURATION);
    add_change(table, change, FIGURE_CALLS, STYLE_COUNT);
    for (int figure = FIGURE_COMPUTE; page->has_mpi && figure <= FIGURE_SYNC; figure++)
        add_change(table, change, figure, STYLE_DURATION);
    if (page->has_flops)
        add_change(table, change, FIGURE_FLOPS, STYLE_SCIENTIFIC);
    if (page->has_sent)
        add_change(table, change, FIGURE_BYTES_SENT, STYLE_BYTES);
    if (page->has_collective)
        add_change(table, change, FIGURE_COLLECTIVE_BYTES, STYLE_BYTES);
    if (page->has_scaling) {
        table_add_number(table, change_speedup(change), STYLE_FACTOR);
        table_add_number(table, 100 * change_efficiency(page->comparison, change), STYLE_ROUGH);
    }
    uint32_t indent = !page->comparison->is_tree ? 0 : change->depth < MOST_INDENT ? change->depth : MOST_INDENT;
    bool is_throttled = change_figure(change, OLD, FIGURE_THROTTLED) + change_figure(change, NEW, FIGURE_THROTTLED) > 0;
    char *name = name_of(page, change);
    if (!page->wide)
        text_shorten(name, NAME_COLUMNS);
    char *label = must_format("%*s%s%s", 2 * (int)indent, "", is_throttled ? "~ " : "", name);
    table_add(table, label);
    free(label);
    free(name);
}

static int compare_weights(const void *left, const void *right) {
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* Of the rows from `first` to `end`. A tree's rows weigh no less than their children, so those are shown with them. */
static void write_rows(const struct page *page, size_t first, size_t end, size_t most_lines, const char *heading) {
    double *weights = must_allocate(end - first, sizeof *weights);
    for (size_t i = first; i < end; i++)
        weights[i - first] = change_at(page, i)->weight;
    sort_items(weights, end - first, sizeof *weights, compare_weights);
    size_t count = earlier(most_lines, end - first);
    size_t ties = 0;
    while (ties < count && weights[count - 1 - ties] == weights[count - 1])
        ties++;
    struct text_table table = {0};
    add_headings(page, &table, heading);
    for (size_t i = first; i < end; i++) {
        bool takes_tie = change_at(page, i)->weight == weights[count - 1] && ties > 0;
        ties -= takes_tie;
        if (takes_tie || change_at(page, i)->weight > weights[count - 1])
            add_line(page, &table, change_at(page, i));
    }
    free(weights);
    fputc('\n', page->out);
    table_write(page->out, &table, page->wide || look_columns() >= USUAL_COLUMNS);
    if (count < end - first)
        fprintf(page->out, "(%zu smaller change%s left out; --all shows them)\n", end - first - count,
                plural(end - first - count));
}

static void write_legend(const struct page *page) {
    fputc('\n', page->out);
    text_paragraph(
        page->out, "old, new   ",
        "Its time with all that is inside it, as a mean over ranks. The columns after these are new less old.");
    text_paragraph(page->out, "self       ", "The change in its time outside the events inside it.");
    if (!page->comparison->is_tree && page->comparison->order == FIGURE_TIME)
        text_paragraph(
            page->out, "Order      ",
            "The largest change first. An event follows one inside it that accounts for most of its change, and "
            "one that only takes over another's time follows that. --tree shows what lies inside what.");
    text_paragraph(page->out, "noise      ",
                   "The change is no more than the spread of its calls' times on each rank explains. Noise that slows "
                   "a whole run, "
                   "such as other jobs on the node, is not seen by this: repeat the run to judge that.");
    if (page->has_mpi)
        text_paragraph(page->out, "comp ...   ", "Outside MPI; communicating; waiting for another rank.");
    if (page->has_sent)
        text_paragraph(page->out, "sent       ", "The bytes of all ranks' point-to-point messages.");
    if (page->has_collective)
        text_paragraph(page->out, "collective ", "The bytes that all ranks sent in collective operations.");
    if (page->has_scaling)
        text_paragraph(
            page->out, "speed-up   ",
            "Old time over new, each on its slowest rank. eff is that as a percentage of the ratio of ranks.");
    if (page->has_throttled)
        text_paragraph(page->out, "~          ",
                       "Throttled in one run or both, so most of its time is in its caller's.");
}

void render_diff_text(FILE *out, const struct comparison *comparison, size_t most_lines, bool wide) {
    const struct side *sides = comparison->sides;
    struct page page = {out, comparison, wide, .has_scaling = sides[OLD].rank_count != sides[NEW].rank_count};
    size_t count = comparison->changes.count;
    size_t first_event = 0;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = change_at(&page, i);
        first_event += change->depth < 2;
        page.has_noise |= change_is_noise(comparison, change);
        page.has_sent |= change_of(change, FIGURE_BYTES_SENT) != 0;
        page.has_collective |= !isnan(change_of(change_at(&page, 0), FIGURE_COLLECTIVE_BYTES)) &&
                               change_of(change, FIGURE_COLLECTIVE_BYTES) != 0;
        for (int side = 0; side < SIDE_COUNT; side++) {
            page.has_flops |= change_figure(change, side, FIGURE_FLOPS) > 0;
            page.has_mpi |= change->kind == REGION_MPI;
            page.has_throttled |= change_figure(change, side, FIGURE_THROTTLED) > 0;
        }
    }
    page.has_stages = first_event > 2;
    write_side(out, "Old       ", &sides[OLD]);
    write_side(out, "New       ", &sides[NEW]);
    write_change(&page);
    write_lone_rows(&page, "Appeared  ", NEW);
    write_lone_rows(&page, "Vanished  ", OLD);
    write_helpers(out, sides);
    if (comparison->is_tree) {
        write_rows(&page, 0, count, most_lines, "Call path");
    } else {
        if (first_event < count)
            write_rows(&page, first_event, count, most_lines, "Event");
        write_rows(&page, 0, page.has_stages ? first_event : 1, SIZE_MAX, "Stage");
    }
    write_legend(&page);
}
