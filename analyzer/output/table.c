/* Widths and padding. */
#include "analyzer/output/table.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

enum { GAP = 2, MIN_NAME = 24, MIN_NAME_BESIDE_BARS = 32 };

void table_add(struct text_table *table, const char *text) {
    *MUST_ADD(&table->cells) = text_harmless(text);
}

void table_add_number(struct text_table *table, double value, enum number_style style) {
    table_add(table, format_number(value, style).text);
}

void table_add_share(struct text_table *table, double percent, enum tone part) {
    size_t line = table->cells.count / (table->column_count + 1);
    while (table->bars.count <= line)
        *MUST_ADD(&table->bars) = (struct bar){0};
    table->bars.items[line].percents[part] = percent;
    table_add_number(table, percent, STYLE_PERCENT);
}

void table_add_headings(struct text_table *table, const char *headings) {
    char *copy = must_copy(headings);
    for (char *rest = copy; rest;)
        table_add(table, strsep(&rest, "|"));
    free(copy);
}

/* The end of a call path says more than its beginning. */
static void write_name(FILE *out, const char *name, size_t room) {
    static const char dots[] = "...";
    size_t width = text_width(name);
    if (width > room)
        fputs(dots, out);
    for (bool is_cut = width > room; is_cut && *name && width + strlen(dots) > room;) {
        uint32_t code = 0;
        char first[5] = "";
        size_t size = utf8_decode(name, &code);
        width -= text_width(memcpy(first, name, size));
        name += size ? size : 1;
    }
    fputs(name, out);
}

struct layout {
    size_t *widths;
    size_t column_count; /* that are shown */
    size_t name_room;
    bool has_bars;
};

/* In a window narrower than usual, the last columns give way to the names. */
static struct layout lay_out(const struct text_table *table, bool wide) {
    size_t stride = table->column_count + 1;
    struct layout layout = {must_allocate(stride, sizeof(size_t)), .column_count = table->column_count};
    for (size_t i = 0; i < table->cells.count; i++)
        layout.widths[i % stride] = later(layout.widths[i % stride], text_width(table->cells.items[i]));
    size_t used = 0;
    for (size_t column = 0; column < table->column_count; column++)
        used += layout.widths[column] + GAP;
    size_t longest_name = layout.widths[table->column_count];
    while (!wide && look_columns() < USUAL_COLUMNS && layout.column_count > 1 &&
           used + earlier(longest_name, MIN_NAME) > look_columns())
        used -= layout.widths[--layout.column_count] + GAP;
    layout.has_bars = look_is_rich() && table->bars.count > 0 &&
                      used + BAR_COLUMNS + earlier(longest_name, MIN_NAME_BESIDE_BARS) < look_columns();
    used += layout.has_bars ? BAR_COLUMNS + 1 : 0;
    layout.name_room = wide ? SIZE_MAX : used + MIN_NAME < look_columns() ? look_columns() - used : MIN_NAME;
    return layout;
}

/* Without the blanks at its end. */
static void write_line(FILE *out, const struct text_table *table, const struct layout *layout, size_t line) {
    char **cells = &table->cells.items[line * (table->column_count + 1)];
    size_t blanks = 0;
    for (size_t column = 0; column < layout->column_count; column++) {
        blanks += layout->widths[column] - text_width(cells[column]);
        if (*cells[column])
            fprintf(out, "%*s%s", (int)blanks, "", cells[column]);
        blanks = GAP + (*cells[column] ? 0 : blanks);
    }
    if (layout->has_bars) {
        fprintf(out, "%*s", (int)blanks, "");
        bar_write(out, line < table->bars.count ? table->bars.items[line] : (struct bar){0});
        blanks = 1;
    }
    char *name = cells[table->column_count];
    if (table->keeps_beginnings)
        text_shorten(name, layout->name_room);
    fprintf(out, "%*s", *name ? (int)blanks : 0, "");
    write_name(out, name, layout->name_room);
}

void table_write(FILE *out, struct text_table *table, bool wide) {
    struct layout layout = lay_out(table, wide);
    for (size_t line = 0; line < table->cells.count / (table->column_count + 1); line++) {
        fputs(line == 0 ? tone(TONE_HEADING) : "", out);
        write_line(out, table, &layout, line);
        fprintf(out, "%s\n", line == 0 ? tone(TONE_NONE) : "");
    }
    if (layout.column_count < table->column_count)
        text_paragraph(out, "", NARROW_WINDOW_TEXT);
    for (size_t i = 0; i < table->cells.count; i++)
        free(table->cells.items[i]);
    free(layout.widths);
    free(table->bars.items);
    free(table->cells.items);
}
