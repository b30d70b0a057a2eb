/* Shares, times and call paths in words. */
#include "analyzer/result/phrases.h"

#include <ctype.h>
#include <stdlib.h>

#include "formats/base/must.h"

enum { NAMES_IN_A_PATH = 3 };

FILE *sentence_begin(struct writer *self) {
    return self->out = must(open_memstream(&self->text, &self->size));
}

void sentence_end(struct writer *self) {
    fputc('.', self->out);
    must_succeed(fclose(self->out) == 0);
    self->text[0] = (char)toupper((unsigned char)self->text[0]);
    *MUST_ADD(&self->explanation->sentences) = self->text;
}

void write_share(FILE *out, double share) {
    if (share < 0.001)
        fputs("under 0.1%", out);
    else
        fprintf(out, "%.*f%%", share < 0.0995 || (share > 0.995 && share < 0.9995), 100 * share);
}

void write_seconds(const struct writer *self, double ticks) {
    double seconds = result_real_seconds(self->result, ticks);
    fprintf(self->out, seconds >= 999.5 ? "%.0f s" : "%.3g s", seconds);
}

void write_path(const struct writer *self, uint32_t path) {
    char *text = path_text(&self->explanation->paths, path, NAMES_IN_A_PATH);
    if (path == ROOT_PATH)
        fputs("code outside all events", self->out);
    else
        fprintf(self->out, "`%s`", text);
    free(text);
}
