/* Any table as CSV. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/writers.h"

/* The text is made harmless, and an apostrophe is put before what a spreadsheet would take for a formula. */
static void write_text(FILE *out, const char *text) {
    char *harmless = text_harmless(text);
    char first = harmless[strspn(harmless, " ")];
    const char *quote = strpbrk(harmless, ",;\"") ? "\"" : "";
    fputs_unlocked(quote, out);
    if (first && strchr("=+-@", first))
        fputc_unlocked('\'', out);
    for (const char *at = harmless; *at; at++) {
        if (*at == '"')
            fputc_unlocked('"', out);
        fputc_unlocked(*at, out);
    }
    fputs_unlocked(quote, out);
    free(harmless);
}

static void write_cell(FILE *out, const struct cell *cell, char separator) {
    if (cell->kind == CELL_TEXT)
        write_text(out, cell->text);
    else if (cell->kind != CELL_ABSENT)
        fputs_unlocked(cell_digits(cell).text, out);
    fputc_unlocked(separator, out);
}

void csv_write(FILE *out, struct result_table table, const char *order, bool has_headings) {
    struct scan scan = scan_open(table, FORMAT_CSV);
    scan_choose(&scan, order);
    size_t count = scan.chosen.count;
    for (size_t i = 0; has_headings && i < count; i++) {
        write_text(out, scan.columns.items[scan.chosen.items[i]].name);
        fputc_unlocked(i + 1 < count ? ',' : '\n', out);
    }
    while (scan_next(&scan))
        for (size_t i = 0; i < count; i++)
            write_cell(out, &scan.cells[scan.chosen.items[i]], i + 1 < count ? ',' : '\n');
    scan_close(&scan);
}

void csv_write_long(FILE *out, const char *section, struct result_table table) {
    struct scan scan = scan_open(table, FORMAT_CSV);
    uint32_t subject[] = {scan_pick(&scan, "name"), scan_pick(&scan, "detail"), scan_pick(&scan, "rank"),
                          scan_pick(&scan, "peer")};
    size_t first_number = scan.chosen.count;
    scan_choose(&scan, "*");
    while (scan_next(&scan)) {
        for (size_t i = first_number; i < scan.chosen.count; i++) {
            fprintf(out, "%s,", section);
            for (size_t k = 0; k < LENGTH(subject); k++)
                write_cell(out, scan_cell(&scan, subject[k]), ',');
            fprintf(out, "%s,", scan.columns.items[scan.chosen.items[i]].name);
            write_cell(out, &scan.cells[scan.chosen.items[i]], '\n');
        }
    }
    scan_close(&scan);
}
