/* CSV's syntax. */
#include "analyzer/output/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/text.h"

void csv_verbatim(struct csv *csv, const char *text) {
    if (csv->in_line)
        fputc(',', csv->out);
    fputs(text, csv->out);
    csv->in_line = true;
}

void csv_text(struct csv *csv, const char *text) {
    char *harmless = text_harmless(text);
    char first = harmless[strspn(harmless, " ")];
    bool quoted = strpbrk(harmless, ",;\"") != NULL;
    csv_verbatim(csv, quoted ? "\"" : "");
    if (first && strchr("=+-@", first))
        fputc('\'', csv->out);
    for (const char *at = harmless; *at; at++) {
        if (*at == '"')
            fputc('"', csv->out);
        fputc(*at, csv->out);
    }
    if (quoted)
        fputc('"', csv->out);
    free(harmless);
}

void csv_number(struct csv *csv, double value) {
    csv_verbatim(csv, isfinite(value) ? format_exactly(value).text : "");
}

void csv_end_line(struct csv *csv) {
    fputc('\n', csv->out);
    csv->in_line = false;
}
