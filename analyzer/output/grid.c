/* Any table as aligned text. The rows are read twice, for the widths and for the lines, so that none is kept. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/writers.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/base/ticks.h"

enum { GAP = 2 };

/* The room for labels: of a plain table, and beside its bars; then first or last on the lines of one with groups. */
enum { MIN_LABEL = 24, MIN_LABEL_BESIDE_BARS = 32, MIN_FIRST_LABEL = 12, MAX_WIDE_LABEL = 60, MIN_LAST_LABEL = 28 };

struct grid grid_open(struct result_table table, unsigned options) {
    struct grid grid = {scan_open(table, FORMAT_TEXT), options, .label = NONE};
    for (int part = 0; part < BAR_PARTS; part++)
        grid.bar[part] = NONE;
    for (size_t i = 0; i < grid.scan.columns.count; i++)
        if (grid.scan.columns.items[i].is_label)
            grid.label = scan_pick(&grid.scan, grid.scan.columns.items[i].name);
    return grid;
}

void grid_close(struct grid *grid) {
    for (size_t i = 0; i < grid->columns.count; i++)
        free(grid->columns.items[i].group);
    free(grid->columns.items);
    scan_close(&grid->scan);
}

static void add_column(struct grid *grid, uint32_t index, const char *group, const char *heading,
                       enum number_style style) {
    int bar = index == NONE ? 0 : grid->scan.columns.items[index].bar;
    if (bar)
        grid->bar[bar - BAR_COMPUTE] = index;
    if (heading)
        *MUST_ADD(&grid->columns) =
            (struct grid_column){index, group ? must_copy(group) : NULL, heading, style, text_width(heading), false};
    grid->has_groups |= group != NULL;
}

void grid_add(struct grid *grid, const char *name, const char *group, const char *heading, enum number_style style) {
    add_column(grid, scan_pick(&grid->scan, name), group, heading, style);
}

/* Both are harmless, and the caller frees them. */
static char *label_text(const struct grid *grid) {
    const char *label = cell_string(scan_cell(&grid->scan, grid->label));
    return text_harmless(label ? label : "");
}

static char *cell_text_of(const struct grid *grid, const struct grid_column *column) {
    const struct cell *cell = scan_cell(&grid->scan, column->index);
    double value = cell_number(cell);
    if (cell->kind == CELL_TEXT)
        return text_harmless(cell->text);
    /* On one rank's line, what only all ranks together have is left blank. */
    if (isnan(value) && (grid->scan.rank != NONE || (cell->kind != CELL_REAL && !grid->has_groups)))
        return must_copy("");
    bool is_signed = column->index != NONE && grid->scan.columns.items[column->index].is_signed;
    return must_copy((is_signed ? format_change : format_number)(value, column->style).text);
}

static void widen(size_t *width, char *text) {
    *width = later(*width, text_width(text));
    free(text);
}

/* In a table without groups, each column is a group of its own. */
static bool starts_group(const struct grid *grid, size_t column) {
    return !grid->has_groups || grid->columns.items[column].group;
}

/* The width of a column and those after it in its group. */
static size_t group_width(const struct grid *grid, size_t column) {
    size_t width = grid->columns.items[column].width;
    while (++column < grid->columns.count && !starts_group(grid, column))
        width += 1 + grid->columns.items[column].width;
    return width;
}

/* A rank or thread may be number 0, which says something if there are others. */
static bool is_value(const struct grid *grid, uint32_t index) {
    const struct cell *cell = scan_cell(&grid->scan, index);
    const struct result *result = grid->scan.result;
    if (cell->kind == CELL_TEXT || isnan(cell_number(cell)))
        return cell->kind == CELL_TEXT && *cell->text;
    const char *name = grid->scan.columns.items[index].name;
    return cell_number(cell) != 0 || !result || strcmp(name, "field") == 0 ||
           (ends_with(name, "rank") && result->trace_rank_count > 1) ||
           (ends_with(name, "thread") && result->threads.location_count > result->rank_count);
}

static void drop_zeroes(struct grid *grid) {
    size_t kept = 0;
    char *group = NULL;
    for (size_t i = 0; i < grid->columns.count; i++) {
        struct grid_column column = grid->columns.items[i];
        if (column.group) {
            free(group);
            group = column.group;
        }
        if (!column.has_values)
            continue;
        column.group = group;
        group = NULL;
        grid->columns.items[kept++] = column;
    }
    free(group);
    grid->columns.count = kept;
}

void grid_measure(struct grid *grid) {
    bool has_values = false;
    while (scan_next(&grid->scan)) {
        widen(&grid->label_width, label_text(grid));
        for (struct grid_column *column = grid->columns.items; column < grid->columns.items + grid->columns.count;
             column++) {
            widen(&column->width, cell_text_of(grid, column));
            has_values |= column->has_values |= is_value(grid, column->index);
        }
    }
    if (has_values && brevity_get().hides_zeroes && !(grid->options & TEXT_WIDE))
        drop_zeroes(grid);
    for (size_t i = 0; i < grid->columns.count; i++) {
        size_t heading = grid->columns.items[i].group ? text_width(grid->columns.items[i].group) : 0;
        grid->columns.items[i].width += heading - earlier(heading, group_width(grid, i));
    }
}

static size_t gap_before(const struct grid *grid, size_t column) {
    return starts_group(grid, column) ? GAP : 1;
}

static size_t width_without_labels(const struct grid *grid) {
    size_t width = grid->has_bars ? BAR_COLUMNS + 1 : 0;
    for (size_t i = grid->first; i < grid->end; i++)
        width += gap_before(grid, i) + grid->columns.items[i].width;
    return width;
}

/* At the usual width, the layouts are made to fit as they are. Bars push groups out, but give way to a plain table. */
void grid_fit(struct grid *grid, size_t first) {
    bool wants_bars = false;
    for (int part = 0; part < BAR_PARTS; part++)
        wants_bars |= grid->bar[part] != NONE && first == 0 && grid->scan.table.count > 0 && look_is_rich();
    grid->first = first;
    grid->end = grid->columns.count;
    grid->has_bars = wants_bars && grid->has_groups;
    bool may_cut = !(grid->options & TEXT_WIDE) && (look_columns() < USUAL_COLUMNS || grid->has_bars);
    size_t labels = !grid->has_groups                   ? earlier(grid->label_width, MIN_LABEL)
                    : grid->options & TEXT_LABELS_FIRST ? MIN_FIRST_LABEL + 4
                                                        : MIN_LAST_LABEL;
    for (size_t last = grid->end;
         may_cut && last-- > first + 1 && width_without_labels(grid) + labels > look_columns();)
        if (starts_group(grid, last))
            grid->end = last;
    if (wants_bars && !grid->has_groups)
        grid->has_bars = width_without_labels(grid) + BAR_COLUMNS + earlier(grid->label_width, MIN_LABEL_BESIDE_BARS) <
                         look_columns();
}

static size_t room_for_labels(const struct grid *grid) {
    bool wide = grid->options & TEXT_WIDE;
    size_t room = look_columns() - earlier(look_columns(), width_without_labels(grid));
    if (grid->options & TEXT_LABELS_FIRST)
        return earlier(wide ? MAX_WIDE_LABEL : room, later(grid->label_width, MIN_FIRST_LABEL));
    return wide ? SIZE_MAX : grid->has_groups ? room : later(room, MIN_LABEL);
}

static void cut_beginning(char *label, size_t room) {
    static const char dots[] = "...";
    const char *rest = label;
    for (size_t width = text_width(label); *rest && width + strlen(dots) > room;) {
        uint32_t code = 0;
        char first[5] = "";
        size_t size = utf8_decode(rest, &code);
        width -= text_width(memcpy(first, rest, size));
        rest += size ? size : 1;
    }
    memmove(label + strlen(dots), rest, strlen(rest) + 1);
    for (size_t i = 0; dots[i]; i++)
        label[i] = dots[i];
}

/* An event's label keeps its star. */
static void shorten_label(const struct grid *grid, char *label, size_t room) {
    static const char star[] = " *";
    if (text_width(label) <= room)
        return;
    bool keeps_star = grid->has_groups && room > 2 * sizeof star && ends_with(label, star);
    if (grid->options & TEXT_KEEPS_BEGINNINGS)
        text_shorten(label, keeps_star ? room - strlen(star) : room);
    else
        cut_beginning(label, room);
    if (keeps_star)
        memcpy(label + strlen(label), star, sizeof star);
}

/* Blanks are written only before something else, so that no line ends with one. Gives those that are left. */
static size_t write_bar(FILE *out, const struct grid *grid, size_t blanks, bool is_heading) {
    struct bar bar = {0};
    if (!grid->has_bars)
        return blanks;
    for (int part = 0; part < BAR_PARTS && !is_heading; part++)
        bar.percents[part] = cell_number(scan_cell(&grid->scan, grid->bar[part]));
    fprintf(out, "%*s", (int)blanks, "");
    bar_write(out, bar, BAR_COLUMNS);
    return 0;
}

/* It frees the label. */
static void write_line(FILE *out, const struct grid *grid, char *label, bool is_heading) {
    bool label_first = grid->options & TEXT_LABELS_FIRST;
    size_t room = room_for_labels(grid);
    size_t blanks = 0;
    if (!(grid->options & TEXT_WIDE))
        shorten_label(grid, label, label_first ? look_columns() : room);
    if (label_first) {
        size_t width = text_width(label);
        fprintf(out, "%s%s", label, width > room ? "\n" : "");
        blanks = write_bar(out, grid, (width > room ? room : room - width) + grid->has_bars, is_heading);
    }
    for (size_t i = grid->first; i < grid->end; i++) {
        const struct grid_column *column = &grid->columns.items[i];
        char *text = is_heading ? must_copy(column->heading) : cell_text_of(grid, column);
        blanks += (!label_first && i == grid->first ? 0 : gap_before(grid, i)) + column->width - text_width(text);
        if (*text) {
            fprintf(out, "%*s%s", (int)blanks, "", text);
            blanks = 0;
        }
        free(text);
    }
    if (!label_first) {
        blanks = write_bar(out, grid, blanks + GAP, is_heading) + grid->has_bars;
        fprintf(out, "%*s%s", *label ? (int)blanks : 0, "", label);
    }
    free(label);
}

static void write_groups(FILE *out, const struct grid *grid) {
    size_t blanks = 0;
    if (grid->options & TEXT_LABELS_FIRST)
        blanks = room_for_labels(grid) + GAP + (grid->has_bars ? BAR_COLUMNS + 1 : 0);
    for (size_t i = grid->first; i < grid->end; i++) {
        const char *group = grid->columns.items[i].group;
        if (!group)
            continue;
        size_t spare = group_width(grid, i) - text_width(group);
        fprintf(out, "%*s", (int)blanks, "");
        /* Dashes show how far a group reaches. */
        for (size_t k = 0; k < spare / 2; k++)
            fputc(k + 1 < spare / 2 ? '-' : ' ', out);
        fputs(group, out);
        size_t after = spare - spare / 2;
        for (size_t k = 0; after > 1 && k < after; k++)
            fputc(k > 0 ? '-' : ' ', out);
        blanks = GAP + (after == 1);
    }
}

void grid_write_headings(FILE *out, const struct grid *grid, const char *label) {
    fputs(tone(TONE_HEADING), out);
    if (grid->has_groups) {
        write_groups(out, grid);
        fprintf(out, "%s\n%s", tone(TONE_NONE), tone(TONE_HEADING));
    }
    write_line(out, grid, must_copy(label), true);
    fprintf(out, "%s\n", tone(TONE_NONE));
}

void grid_write_rows(FILE *out, struct grid *grid, size_t first, size_t count) {
    for (scan_seek(&grid->scan, first, count); scan_next(&grid->scan); fputc('\n', out))
        write_line(out, grid, label_text(grid), false);
}

bool grid_has_values(struct grid *grid, size_t row) {
    scan_seek(&grid->scan, row, 1);
    for (size_t i = scan_next(&grid->scan) ? grid->first : grid->end; i < grid->end; i++)
        if (fabs(cell_number(scan_cell(&grid->scan, grid->columns.items[i].index))) > 0)
            return true;
    return false;
}

void text_write_table(FILE *out, struct result_table table, const char *order, unsigned options) {
    struct grid grid = grid_open(table, options);
    const char *label = grid.label == NONE ? "" : grid.scan.columns.items[grid.label].heading;
    scan_choose(&grid.scan, order);
    for (size_t i = 0; i < grid.scan.chosen.count; i++) {
        const struct result_column *column = &grid.scan.columns.items[grid.scan.chosen.items[i]];
        if (!column->is_label)
            add_column(&grid, grid.scan.chosen.items[i], NULL, column->heading, column->style);
    }
    grid.label_width = text_width(label);
    grid_measure(&grid);
    grid_fit(&grid, 0);
    grid_write_headings(out, &grid, label);
    grid_write_rows(out, &grid, table.first, table.count);
    if (grid.end < grid.columns.count)
        text_paragraph(out, "", NARROW_WINDOW_TEXT);
    grid_close(&grid);
}
