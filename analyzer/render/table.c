/* Widths and padding. */
#include "analyzer/render/table.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

enum { GAP = 2, MIN_NAME = 24 };

void table_add(struct text_table *table, const char *text) {
    *MUST_ADD(&table->cells) = text_harmless(text);
}

void table_add_number(struct text_table *table, double value, enum number_style style) {
    table_add(table, format_number(value, style).text);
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
    size_t room = wide ? SIZE_MAX : used + MIN_NAME < TEXT_COLUMNS ? TEXT_COLUMNS - used : MIN_NAME;
    size_t blanks = 0;
    for (size_t i = 0; i < table->cells.count; i++) {
        char *cell = table->cells.items[i];
        bool is_name = i % stride == table->column_count;
        blanks += is_name ? 0 : widths[i % stride] - text_width(cell);
        if (is_name && table->keeps_beginnings)
            text_shorten(cell, room);
        if (*cell) {
            fprintf(out, "%*s", (int)blanks, "");
            write_name(out, cell, is_name ? room : SIZE_MAX);
            blanks = 0;
        }
        blanks = is_name ? 0 : blanks + GAP;
        if (is_name)
            fputc('\n', out);
        free(cell);
    }
    free(widths);
    free(table->cells.items);
}
