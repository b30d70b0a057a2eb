/* `spur diff`: a table of changes, and the text around it. */
#include "analyzer/compare/diff.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/symbols/readable.h"

enum { MOST_NAMED = 6, NAME_COLUMNS = 60, MOST_INDENT = 20, READABLE_FUNCTIONS = 10 };

static const char *const side_keys[SIDE_COUNT] = {"old", "new"};

static void figure_group(struct scan *scan, enum figure figure) {
    const struct change *change = scan->item;
    if (!GROUP(scan, true, .key = figures[figure].key))
        return;
    for (int side = 0; side < SIDE_COUNT; side++)
        COLUMN(scan, side_keys[side], NUMBER, change_figure(change, side, figure));
    COLUMN(scan, "change", NUMBER, change_of(change, figure));
    COLUMN(scan, "percent", NUMBER, change_percent(change, figure), .only = IN_JSON);
    group_end(scan);
}

static void change_columns(struct scan *scan) {
    const struct comparison *comparison = scan->context;
    const struct change *change = scan->item;
    bool is_csv = scan->format == FORMAT_CSV;
    if (is_csv && comparison->is_tree) {
        COLUMN(scan, "id", WHOLE, scan->index);
        COLUMN(scan, "parent", WHOLE, change->parent);
        COLUMN(scan, "depth", WHOLE, change->depth);
    }
    COLUMN(scan, "name", TEXT, change->name);
    COLUMN(scan, "kind", TEXT, change->parent == NONE ? "total" : region_kind_name(change->kind));
    if (!is_csv || !comparison->is_tree)
        COLUMN_IF(scan, !comparison->is_tree && (change->depth == 2 || (is_csv && change->depth == 1)), "stage", TEXT,
                  change->depth == 1 ? change->name : comparison->changes.items[change->parent].name);
    COLUMN(scan, "status", TEXT, change_status(change), .help = "appeared, vanished or both.");
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        figure_group(scan, figure);
    COLUMN(scan, "noise_s", NUMBER, change_noise_s(change),
           .help = "The change that the spread of its calls explains.");
    COLUMN(scan, "within_noise", FLAG, change_is_noise(comparison, change));
    COLUMN(scan, "speedup", NUMBER, change_speedup(change), .help = "Old time over new, each on its slowest rank.");
    COLUMN(scan, "efficiency", NUMBER, change_efficiency(comparison, change), .help = "That over the ratio of ranks.");
    COLUMN_IF(scan, comparison->is_tree, "children", CHILDREN, change->depth);
}

/* In a table: the whole run, the stages or the events. */
static struct result_table changes_at(const struct comparison *comparison, uint32_t depth) {
    struct result_table table = ROWS_AT(comparison->changes.items, 0);
    for (size_t i = 0; i < comparison->changes.count; i++) {
        table.first += comparison->changes.items[i].depth < depth;
        table.count += comparison->changes.items[i].depth == depth;
    }
    return table;
}

/* The old run's come first. */
static void warning_columns(struct scan *scan) {
    const struct comparison *comparison = scan->context;
    size_t old_count = scan_has_row(scan) ? comparison->sides[OLD].warnings.count : 0;
    int side = scan->index < old_count ? OLD : NEW;
    size_t index = scan->index - (side == NEW ? old_count : 0);
    COLUMN(scan, "code", TEXT, comparison->sides[side].warnings.items[index].code);
    COLUMN(scan, "message", TEXT, comparison->sides[side].warnings.items[index].message);
    COLUMN_IF(scan, true, "side", TEXT, side_keys[side]);
}

static void side_columns(struct scan *scan) {
    const struct side *side = scan->item;
    COLUMN(scan, "path", TEXT, side->path);
    COLUMN(scan, "command", TEXT, side->command, .is_nullable = true);
    COLUMN(scan, "ranks", WHOLE, side->rank_count);
    COLUMN(scan, "elapsed_s", NUMBER, side->elapsed_s);
    COLUMN(scan, "complete", FLAG, side->is_complete);
    COLUMN(scan, "failure", TEXT, side->failure, .is_nullable = true);
    if (GROUP(scan, side->helpers, .key = "helpers", .is_optional = true)) {
        COLUMN(scan, "processes", WHOLE, side->helpers->rank_count);
        COLUMN(scan, "elapsed_s", NUMBER, side->helpers->elapsed_s);
        group_end(scan);
    }
}

/* The caller frees it. */
static char *function_label(const struct function_change *change) {
    char *name = must(readable_without_decoration(change->name));
    char *label = must_copy(readable_without_namespaces(name));
    free(name);
    return label;
}

static void function_columns(struct scan *scan) {
    const struct function_change *change = scan->item;
    COLUMN(scan, "function", TEXT, change->name, .only = IN_JSON | IN_CSV);
    if (GROUP(scan, true, .key = "time_s")) {
        for (int side = 0; side < SIDE_COUNT; side++)
            COLUMN(scan, side_keys[side], NUMBER, change->time_s[side], side_keys[side], STYLE_DURATION);
        COLUMN(scan, "change", NUMBER, function_change_s(change), "change", STYLE_DURATION, .is_signed = true);
        group_end(scan);
    }
    COLUMN(scan, "margin_s", NUMBER, change->margin_s, "+-", STYLE_DURATION,
           "By how much the change may be off, 19 times in 20.");
    COLUMN(scan, "within_noise", FLAG, function_change_is_noise(change), .only = IN_JSON | IN_CSV);
    COLUMN(scan, "noise", TEXT, function_change_is_noise(change) ? "noise" : "", "", .only = IN_TEXT);
    COLUMN(scan, "label", TEXT, own_text(function_label(change)), "Function, estimated", .only = IN_TEXT,
           .is_label = true);
}

void diff_document(struct scan *scan) {
    const struct comparison *comparison = scan->context;
    COLUMN(scan, "schema", TEXT, "spur.diff/1");
    COLUMN(scan, "ranks", WHOLE, comparison->sides[NEW].rank_count);
    COLUMN(scan, "complete", FLAG, comparison->sides[OLD].is_complete && comparison->sides[NEW].is_complete);
    COLUMN(scan, "warnings", LIST, ROWS(comparison->sides[OLD].warnings.count + comparison->sides[NEW].warnings.count),
           .rows = warning_columns);
    for (int side = 0; side < SIDE_COUNT; side++)
        COLUMN(scan, side_keys[side], OBJECT, ROWS_AT(&comparison->sides[side], 1), .rows = side_columns);
    COLUMN(scan, "elapsed_percent", NUMBER, comparison_percent(comparison));
    COLUMN_IF(scan, comparison->is_tree, "root", OBJECT, ROWS_OF(comparison->changes), .rows = change_columns);
    COLUMN_IF(scan, !comparison->is_tree, "total", OBJECT, changes_at(comparison, 0), .rows = change_columns);
    COLUMN_IF(scan, !comparison->is_tree, "stages", LIST, changes_at(comparison, 1), .rows = change_columns);
    COLUMN_IF(scan, !comparison->is_tree, "events", LIST, changes_at(comparison, 2), .rows = change_columns);
    COLUMN_IF(scan, comparison->functions.count > 0, "functions", LIST, ROWS_OF(comparison->functions),
              .rows = function_columns,
              .help = "Each one's own time outside MPI calls, from samples, as a mean over ranks.");
}

struct page {
    FILE *out;
    const struct comparison *comparison;
    const char *heading; /* of the table that is being written */
    bool wide, has_flops, has_calls, has_io, has_idle, has_scaling, has_stages, has_throttled, has_noise;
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
    text_paragraph_of(page->out, "Largest   ", "%s%s: %s%s.", is_outside ? "Outside any event, in " : "", name,
                      format_change(change_of(culprit, is_outside ? FIGURE_SELF : FIGURE_TIME), STYLE_DURATION).text,
                      change_is_noise(page->comparison, culprit) ? ", which is within noise" : "");
    free(name);
}

static void write_largest_function(const struct page *page) {
    const struct comparison *comparison = page->comparison;
    for (size_t i = 0; i < comparison->functions.count; i++) {
        const struct function_change *change = &comparison->functions.items[i];
        if (function_change_is_noise(change) || strcmp(change->name, UNSAMPLED_NAME) == 0)
            continue;
        char *name = function_label(change);
        text_paragraph_of(page->out, "Function  ", "%s: %s, +- %s.", name,
                          format_change(function_change_s(change), STYLE_DURATION).text,
                          format_number(change->margin_s, STYLE_DURATION).text);
        free(name);
        return;
    }
}

static void write_left_out(FILE *out, size_t count) {
    if (count > 0)
        fprintf(out, "(%zu smaller change%s left out; --all shows them)\n", count, plural(count));
}

static void write_functions(const struct page *page, size_t most_lines) {
    const struct comparison *comparison = page->comparison;
    size_t count = earlier(comparison->functions.count,
                           most_lines == SIZE_MAX ? SIZE_MAX : earlier(most_lines, READABLE_FUNCTIONS));
    if (count == 0)
        return;
    fputc('\n', page->out);
    text_write_table(page->out,
                     table_with(function_columns, NULL, comparison, ROWS_AT(comparison->functions.items, count)), "*",
                     TEXT_KEEPS_BEGINNINGS | (page->wide ? TEXT_WIDE : 0));
    write_left_out(page->out, comparison->functions.count - count);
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
    text_paragraph_of(out, "Helpers   ",
                      "The old run has %s, and the new run %s. These processes are no MPI ranks, and are in no "
                      "other figure here. --program or --ranks selects them.",
                      before, after);
    free(after);
    free(before);
}

/* Those that only that side has, but not what lies below them in a tree. */
static void write_lone_rows(const struct page *page, const char *label, int side) {
    struct text_buffer text;
    size_t count = 0;
    FILE *line = text_begin(&text);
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
    char *names = text_end(&text);
    if (count > 0)
        text_paragraph(page->out, label, names);
    free(names);
}

static char *label_of(const struct page *page, const struct change *change) {
    uint32_t indent = page->comparison->is_tree ? earlier(change->depth, MOST_INDENT) : 0;
    bool is_throttled = change_figure(change, OLD, FIGURE_THROTTLED) + change_figure(change, NEW, FIGURE_THROTTLED) > 0;
    char *name = name_of(page, change);
    if (!page->wide)
        text_shorten(name, NAME_COLUMNS);
    char *label = must_format("%*s%s%s", 2 * (int)indent, "", is_throttled ? "~ " : "", name);
    free(name);
    return label;
}

/* Without a heading, text leaves it out. */
static void change_column(struct scan *scan, enum figure figure, const char *heading, enum number_style style) {
    COLUMN(scan, figures[figure].key, NUMBER, change_of(scan->item, figure), heading, style, .is_signed = true);
}

/* Text has the times of both runs, and of the other figures only the change. */
static void line_columns(struct scan *scan) {
    const struct page *page = scan->context;
    const struct change *change = scan->item;
    for (int side = 0; side < SIDE_COUNT; side++)
        COLUMN(scan, side_keys[side], NUMBER, change->rows[side] ? change_figure(change, side, FIGURE_TIME) : NAN,
               side_keys[side], STYLE_DURATION);
    change_column(scan, FIGURE_TIME, "change", STYLE_DURATION);
    COLUMN(scan, "percent", NUMBER,
           !change->rows[OLD]   ? cell_text("new")
           : !change->rows[NEW] ? cell_text("gone")
                                : cell_real(change_percent(change, FIGURE_TIME)),
           "%", STYLE_PERCENT, .is_signed = true);
    COLUMN(scan, "noise", TEXT, change_is_noise(page->comparison, change) ? "noise" : "", page->has_noise ? "" : NULL);
    change_column(scan, FIGURE_SELF, "self", STYLE_DURATION);
    change_column(scan, FIGURE_CALLS, "calls", STYLE_COUNT);
    change_column(scan, FIGURE_COMPUTE, page->has_calls ? "comp" : NULL, STYLE_DURATION);
    change_column(scan, FIGURE_COMM, page->has_calls ? "comm" : NULL, STYLE_DURATION);
    change_column(scan, FIGURE_SYNC, page->has_calls ? "sync" : NULL, STYLE_DURATION);
    change_column(scan, FIGURE_IO, page->has_io ? "io" : NULL, STYLE_DURATION);
    change_column(scan, FIGURE_IDLE, page->has_idle ? "idle" : NULL, STYLE_DURATION);
    change_column(scan, FIGURE_FLOPS, page->has_flops ? "flops" : NULL, STYLE_SCIENTIFIC);
    change_column(scan, FIGURE_BYTES_SENT, page->has_sent ? "sent" : NULL, STYLE_BYTES);
    change_column(scan, FIGURE_COLLECTIVE_BYTES, page->has_collective ? "collective" : NULL, STYLE_BYTES);
    COLUMN(scan, "speedup", NUMBER, change_speedup(change), page->has_scaling ? "speed-up" : NULL, STYLE_FACTOR);
    COLUMN(scan, "efficiency_percent", NUMBER, 100 * change_efficiency(page->comparison, change),
           page->has_scaling ? "eff %" : NULL, STYLE_ROUGH);
    COLUMN(scan, "label", TEXT, own_text(label_of(page, change)), page->heading, .is_label = true);
}

static int compare_weights(const void *left, const void *right) {
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* Of the rows from `first` to `end`. A tree's rows weigh no less than their children, so those are shown with them. */
static void write_rows(struct page *page, size_t first, size_t end, size_t most_lines, const char *heading) {
    double *weights = must_allocate(end - first, sizeof *weights);
    for (size_t i = first; i < end; i++)
        weights[i - first] = change_at(page, i)->weight;
    sort_items(weights, end - first, sizeof *weights, compare_weights);
    size_t count = earlier(most_lines, end - first);
    size_t ties = 0;
    while (ties < count && weights[count - 1 - ties] == weights[count - 1])
        ties++;
    VECTOR(struct change) shown = {0};
    for (size_t i = first; i < end; i++) {
        bool takes_tie = change_at(page, i)->weight == weights[count - 1] && ties > 0;
        ties -= takes_tie;
        if (takes_tie || change_at(page, i)->weight > weights[count - 1])
            *MUST_ADD(&shown) = *change_at(page, i);
    }
    free(weights);
    fputc('\n', page->out);
    page->heading = heading;
    text_write_table(page->out, table_with(line_columns, NULL, page, ROWS_OF(shown)), "*",
                     page->wide || look_columns() >= USUAL_COLUMNS ? TEXT_WIDE : 0);
    free(shown.items);
    write_left_out(page->out, end - first - count);
}

static void write_legend(const struct page *page) {
    if (!legend_begin(page->out))
        return;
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
                   "a whole run, such as other jobs on the node, is not seen by this: repeat the run to judge that.");
    if (page->comparison->functions.count > 0)
        text_paragraph(
            page->out, "Function   ",
            "Its own time outside MPI calls, from samples. The change is right to within +-, 19 times in 20.");
    if (page->has_calls)
        text_paragraph(page->out, "comp ...   ", "Computing; communicating; waiting for another rank.");
    if (page->has_io)
        text_paragraph(page->out, "io         ", "In calls on files, less their waits.");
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

static void write_text(FILE *out, const struct comparison *comparison, size_t most_lines, bool wide) {
    const struct side *sides = comparison->sides;
    struct page page = {out, comparison, .wide = wide, .has_scaling = sides[OLD].rank_count != sides[NEW].rank_count};
    size_t count = comparison->changes.count;
    size_t first_event = 0;
    bool has_file_calls[SIDE_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        const struct change *change = change_at(&page, i);
        first_event += change->depth < 2;
        page.has_noise |= change_is_noise(comparison, change);
        page.has_sent |= change_of(change, FIGURE_BYTES_SENT) != 0;
        page.has_collective |= !isnan(change_of(change_at(&page, 0), FIGURE_COLLECTIVE_BYTES)) &&
                               change_of(change, FIGURE_COLLECTIVE_BYTES) != 0;
        for (int side = 0; side < SIDE_COUNT; side++) {
            page.has_flops |= change_figure(change, side, FIGURE_FLOPS) > 0;
            page.has_calls |= change->kind == REGION_MPI || region_is_of_threads(change->kind);
            page.has_io |= change_figure(change, side, FIGURE_IO) > 0;
            has_file_calls[side] |= change->kind == REGION_IO && change_figure(change, side, FIGURE_CALLS) > 0;
            page.has_idle |= change_figure(change, side, FIGURE_IDLE) > 0;
            page.has_throttled |= change_figure(change, side, FIGURE_THROTTLED) > 0;
        }
    }
    bool knows_io = !isnan(change_of(change_at(&page, 0), FIGURE_IO));
    bool lacks_io = page.has_io && !knows_io;
    page.has_io &= knows_io;
    page.has_stages = first_event > 2;
    write_side(out, "Old       ", &sides[OLD]);
    write_side(out, "New       ", &sides[NEW]);
    write_change(&page);
    write_largest_function(&page);
    write_lone_rows(&page, "Appeared  ", NEW);
    write_lone_rows(&page, "Vanished  ", OLD);
    write_helpers(out, sides);
    if (lacks_io)
        text_paragraph(
            out, "I/O       ",
            "One run was saved before spur measured file I/O. It has no rows for those calls, and their time "
            "is in its events' self time and comp.");
    else if (has_file_calls[OLD] != has_file_calls[NEW])
        text_paragraph_of(
            out, "I/O       ",
            "The %s run has no calls on files%s. If it made any that were not recorded, as with --no-io or an "
            "older spur, their time is in its events' self time and comp.",
            has_file_calls[OLD] ? "new" : "old",
            change_figure(change_at(&page, 0), has_file_calls[OLD] ? NEW : OLD, FIGURE_IO) > 0 ? " but MPI-IO's" : "");
    if (comparison->is_tree) {
        write_rows(&page, 0, count, most_lines, "Call path");
    } else {
        if (first_event < count)
            write_rows(&page, first_event, count, most_lines, "Event");
        write_rows(&page, 0, page.has_stages ? first_event : 1, SIZE_MAX, "Stage");
        write_functions(&page, most_lines);
    }
    write_legend(&page);
}

void render_diff(FILE *out, enum output_format format, const struct comparison *comparison, size_t most_lines,
                 bool wide) {
    if (format == FORMAT_JSON)
        json_write(out, diff_document, NULL, comparison);
    else if (format == FORMAT_CSV)
        csv_write(out, table_with(change_columns, NULL, comparison, ROWS_OF(comparison->changes)),
                  "kind stage id..depth name status time_s..throttled noise_s..efficiency *", true);
    else
        write_text(out, comparison, most_lines, wide);
}

void render_function_changes(FILE *out, const struct comparison *comparison) {
    csv_write(out, table_with(function_columns, NULL, comparison, ROWS_OF(comparison->functions)), "*", true);
}
