/* Column widths, headings and lines. No digit is ever cut; a name that does not fit gets a line of its own. */
#include "analyzer/output/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/must.h"

enum { MAX_WIDE_NAME = 60, MAX_INDENTED_DEPTH = 16, MIN_NAME = 12, MIN_PATH = 28 };

static size_t larger(size_t left, size_t right) {
    return left > right ? left : right;
}

static struct number_text group_text(const struct grid *grid, size_t column) {
    struct number_text text;
    const char *group = grid->groups[column];
    const char *unit = grid->columns[column]->source == FROM_EXTRA ? NULL : strstr(group, "%s");
    (void)snprintf(text.text, sizeof text.text, "%.*s%s%s", unit ? (int)(unit - group) : (int)strlen(group), group,
                   unit ? grid->time_unit : "", unit ? unit + 2 : "");
    return text;
}

static size_t gap_before(const struct grid *grid, size_t column) {
    return grid->groups[column] ? 2 : 1;
}

/* The width of a column and those after it in its group. */
static size_t group_width(const struct grid *grid, size_t column) {
    size_t width = grid->widths[column];
    while (++column < grid->column_count && !grid->groups[column])
        width += 1 + grid->widths[column];
    return width;
}

void grid_add(struct grid *grid, const struct column *column) {
    grid->groups[grid->column_count] = column->group;
    grid->widths[grid->column_count] = strlen(column->heading);
    grid->columns[grid->column_count++] = column;
    grid->name_width = MIN_NAME;
}

void grid_choose(struct grid *grid, const struct column *columns, size_t count, unsigned sets) {
    const char *pending_group = NULL;
    for (const struct column *column = columns; column < columns + count; column++) {
        pending_group = column->group ? column->group : pending_group;
        if (!(column->sets & sets))
            continue;
        grid_add(grid, column);
        grid->groups[grid->column_count - 1] = pending_group;
        pending_group = NULL;
    }
}

double column_value(const struct column *column, struct view view) {
    switch (column->source) {
    case FROM_QUANTITY:
        return view_quantity(view, column->index, column->combination);
    case FROM_MEASURE:
        return view_measure(view, column->index);
    case FROM_KNOWN:
        return view_known(view, column->index, column->combination);
    case FROM_LABEL:
        return view.rank == NONE ? row_label(view.row, column->index) : NAN;
    case FROM_EXTRA:
        break;
    }
    return view_extra(view, (uint32_t)column->index, column->combination);
}

static struct number_text cell_text(const struct column *column, struct view view) {
    double value = column_value(column, view);
    /* On one rank's line, what only all ranks together have is left blank. */
    return isnan(value) && view.rank != NONE ? (struct number_text){""} : format_number(value, column->style);
}

static char *label_of(const struct grid *grid, struct view view) {
    uint32_t depth = grid->names_last ? view.row->depth : 0;
    int indent = 2 * (int)(depth < MAX_INDENTED_DEPTH ? depth : MAX_INDENTED_DEPTH);
    const char *star = view_quantity(view, QUANTITY_UNFINISHED, OVER_RANKS_SUM) > 0 ? " *" : "";
    if (view.rank != NONE)
        return must_format("%*s  rank %" PRIu32 "%s", indent, "", view.result->rank_numbers[view.rank], star);
    char level[16] = "";
    if (depth > MAX_INDENTED_DEPTH)
        (void)snprintf(level, sizeof level, "[%" PRIu32 "] ", depth);
    char *name = view.row->key == OTHER_KEY ? must_format(OTHER_NAME " (%" PRIu32 " more)", view.row->hidden_count)
                                            : text_harmless(view.row->name);
    char *label =
        must_format("%*s%s%s%s%s%s", indent, "", level,
                    row_sum(view.row, QUANTITY_THROTTLED) > 0 && !row_is_other(view.row) ? "~ " : "", name,
                    depth > 0 && view.row->kind == REGION_STAGE && !row_is_other(view.row) ? " (stage)" : "", star);
    free(name);
    return label;
}

static void measure_line(struct grid *grid, struct view view) {
    char *label = label_of(grid, view);
    grid->name_width = larger(grid->name_width, text_width(label));
    free(label);
    for (size_t i = 0; i < grid->column_count; i++)
        grid->widths[i] = larger(grid->widths[i], strlen(cell_text(grid->columns[i], view).text));
}

void grid_measure(struct grid *grid, struct view view) {
    measure_line(grid, view);
    for (view.rank = 0; view.result->per_rank && !grid->all_ranks_only && view.rank < view.result->rank_count;
         view.rank++)
        measure_line(grid, view);
}

/* A column is widened where its group's heading needs that. */
static size_t width_of(const struct grid *grid, size_t column) {
    size_t heading = grid->groups[column] ? text_width(group_text(grid, column).text) : 0;
    return grid->widths[column] + larger(heading, group_width(grid, column)) - group_width(grid, column);
}

static bool draws_bars(const struct grid *grid) {
    return grid->has_bars && look_is_rich();
}

static size_t width_without_names(const struct grid *grid) {
    size_t width = draws_bars(grid) ? BAR_COLUMNS + 1 : 0;
    for (size_t i = 0; i < grid->column_count; i++)
        width += gap_before(grid, i) + width_of(grid, i);
    return width;
}

static size_t room_for_names(const struct grid *grid) {
    size_t numbers = width_without_names(grid);
    size_t room = grid->wide ? MAX_WIDE_NAME : look_columns() > numbers ? look_columns() - numbers : 0;
    return grid->names_last || room < grid->name_width ? room : grid->name_width;
}

/* At the usual width and without bars, the layouts are made to fit as they are. */
bool grid_split(struct grid *grid, struct grid *rest) {
    if (grid->wide || (look_columns() >= USUAL_COLUMNS && !draws_bars(grid)))
        return false;
    size_t all = grid->column_count;
    size_t names = grid->names_last ? MIN_PATH : MIN_NAME + 4;
    for (size_t last = all; last-- > 1 && width_without_names(grid) + names > look_columns();)
        if (grid->groups[last])
            grid->column_count = last;
    if (rest && grid->column_count < all) {
        *rest = *grid;
        rest->column_count = all - grid->column_count;
        rest->has_bars = false;
        for (size_t i = 0; i < rest->column_count; i++) {
            rest->columns[i] = grid->columns[grid->column_count + i];
            rest->groups[i] = grid->groups[grid->column_count + i];
            rest->widths[i] = grid->widths[grid->column_count + i];
        }
    }
    return grid->column_count < all;
}

/* A long name keeps its star. */
static void shorten_label(char *label, size_t width) {
    static const char star[] = " *";
    bool keeps_star = text_width(label) > width && width > 2 * sizeof star && ends_with(label, star);
    text_shorten(label, keeps_star ? width - strlen(star) : width);
    if (keeps_star)
        memcpy(label + strlen(label), star, sizeof star);
}

/* Writes one line, without the blanks at its end. */
static void write_line(FILE *out, const struct grid *grid, char *label, const struct number_text *cells,
                       struct bar bar) {
    size_t room = room_for_names(grid);
    size_t blanks = 0;
    if (!grid->wide)
        shorten_label(label, grid->names_last ? room : look_columns());
    if (!grid->names_last) {
        size_t width = text_width(label);
        fprintf(out, "%s%s", label, width > room ? "\n" : "");
        blanks = width > room ? room : room - width;
    }
    if (draws_bars(grid) && !grid->names_last) {
        fprintf(out, "%*s", (int)blanks + 1, "");
        bar_write(out, bar);
        blanks = 0;
    }
    for (size_t i = 0; i < grid->column_count; i++) {
        size_t length = strlen(cells[i].text);
        blanks += (grid->names_last && i == 0 ? 0 : gap_before(grid, i)) + width_of(grid, i) - length;
        if (length > 0) {
            fprintf(out, "%*s%s", (int)blanks, "", cells[i].text);
            blanks = 0;
        }
    }
    if (grid->names_last) {
        fprintf(out, "%*s", (int)blanks + 2, "");
        if (draws_bars(grid))
            bar_write(out, bar);
        fprintf(out, "%s%s", draws_bars(grid) ? " " : "", label);
    }
}

static void write_groups(FILE *out, const struct grid *grid) {
    size_t blanks = grid->names_last ? 0 : room_for_names(grid) + 2 + (draws_bars(grid) ? BAR_COLUMNS + 1 : 0);
    for (size_t i = 0; i < grid->column_count; i++) {
        if (!grid->groups[i])
            continue;
        struct number_text text = group_text(grid, i);
        size_t spare = larger(group_width(grid, i), text_width(text.text)) - text_width(text.text);
        fprintf(out, "%*s", (int)blanks, "");
        /* Dashes show how far a group reaches. */
        for (size_t k = 0; k < spare / 2; k++)
            fputc(k + 1 < spare / 2 ? '-' : ' ', out);
        fputs(text.text, out);
        size_t after = spare - spare / 2;
        for (size_t k = 0; after > 1 && k < after; k++)
            fputc(k > 0 ? '-' : ' ', out);
        blanks = 2 + (after == 1);
    }
}

void grid_write_headings(FILE *out, const struct grid *grid, const char *name_heading) {
    struct number_text cells[GRID_MAX_COLUMNS];
    for (size_t i = 0; i < grid->column_count; i++)
        (void)snprintf(cells[i].text, sizeof cells[i].text, "%s", grid->columns[i]->heading);
    char *label = must_copy(name_heading);
    fputs(tone(TONE_HEADING), out);
    write_groups(out, grid);
    fprintf(out, "%s\n%s", tone(TONE_NONE), tone(TONE_HEADING));
    write_line(out, grid, label, cells, (struct bar){0});
    fprintf(out, "%s\n", tone(TONE_NONE));
    free(label);
}

static struct bar bar_of(struct view view) {
    static const enum measure parts[BAR_PARTS] = {MEASURE_COMPUTE_SHARE, MEASURE_COMM_SHARE, MEASURE_SYNC_SHARE,
                                                  MEASURE_MPI_OTHER_SHARE};
    struct bar bar;
    for (int part = 0; part < BAR_PARTS; part++)
        bar.percents[part] = view_measure(view, MEASURE_GLOBAL_TIME) * view_measure(view, parts[part]) / 100;
    return bar;
}

static void write_view(FILE *out, const struct grid *grid, struct view view) {
    struct number_text cells[GRID_MAX_COLUMNS];
    for (size_t i = 0; i < grid->column_count; i++)
        cells[i] = cell_text(grid->columns[i], view);
    char *label = label_of(grid, view);
    write_line(out, grid, label, cells, bar_of(view));
    fputc('\n', out);
    free(label);
}

void grid_write_row(FILE *out, const struct grid *grid, struct view view) {
    write_view(out, grid, view);
    for (view.rank = 0; view.result->per_rank && !grid->all_ranks_only && view.rank < view.result->rank_count;
         view.rank++)
        write_view(out, grid, view);
}

const char *profile_time_unit(const struct result *result, const struct profile *profile) {
    return profile == &result->devices ? "stream-s" : profile->location_count > result->rank_count ? "thread-s" : "s";
}

bool rows_have_other(const struct rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++)
        if (rows->list.items[i].key == OTHER_KEY)
            return true;
    return false;
}

bool rows_have(const struct rows *rows, enum quantity quantity) {
    for (size_t i = 0; i < rows->list.count; i++)
        if (row_sum(&rows->list.items[i], quantity) > 0)
            return true;
    return false;
}
