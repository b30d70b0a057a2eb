/* Widths and padding. */
#include "analyzer/render/table.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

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

void table_write(FILE *out, struct text_table *table, bool wide) {
    size_t stride = table->column_count + 1;
    size_t *widths = must_allocate(stride, sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++)
        if (text_width(table->cells.items[i]) > widths[i % stride])
            widths[i % stride] = text_width(table->cells.items[i]);
    size_t used = 0;
    for (size_t column = 0; column < table->column_count; column++)
        used += widths[column] + GAP;
    bool has_bars =
        look_is_rich() && table->bars.count > 0 && used + BAR_COLUMNS + MIN_NAME_BESIDE_BARS < look_columns();
    used += has_bars ? BAR_COLUMNS + 1 : 0;
    size_t room = wide ? SIZE_MAX : used + MIN_NAME < look_columns() ? look_columns() - used : MIN_NAME;
    size_t blanks = 0;
    fputs(tone(TONE_HEADING), out);
    for (size_t i = 0; i < table->cells.count; i++) {
        char *cell = table->cells.items[i];
        bool is_name = i % stride == table->column_count;
        blanks += is_name ? 0 : widths[i % stride] - text_width(cell);
        if (is_name && table->keeps_beginnings)
            text_shorten(cell, room);
        if (is_name && has_bars) {
            fprintf(out, "%*s", (int)blanks, "");
            bar_write(out, i / stride < table->bars.count ? table->bars.items[i / stride] : (struct bar){0});
            blanks = 1;
        }
        if (*cell) {
            fprintf(out, "%*s", (int)blanks, "");
            write_name(out, cell, is_name ? room : SIZE_MAX);
            blanks = 0;
        }
        blanks = is_name ? 0 : blanks + GAP;
        if (is_name)
            fprintf(out, "%s\n", i < stride ? tone(TONE_NONE) : "");
        free(cell);
    }
    free(widths);
    free(table->bars.items);
    free(table->cells.items);
}
