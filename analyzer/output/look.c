/* Only the terminal's own eight colours are used, which its theme makes readable. None is red or green. */
#include "analyzer/output/look.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"

static struct look current = {.columns = USUAL_COLUMNS};

struct look look_set(struct look look) {
    struct look before = current;
    current = look;
    current.columns = look.columns < FEWEST_COLUMNS ? FEWEST_COLUMNS : look.columns;
    return before;
}

size_t look_columns(void) {
    return current.columns;
}

bool look_is_rich(void) {
    return current.is_rich;
}

const char *tone(enum tone wanted) {
    static const char *const sequences[] = {
        [TONE_COMPUTE] = "\033[34m",  [TONE_COMM] = "\033[36m", [TONE_SYNC] = "\033[33m",
        [TONE_MPI_OTHER] = "\033[2m", [TONE_TITLE] = "\033[1m", [TONE_HEADING] = "\033[2m",
        [TONE_WARNING] = "\033[33m",  [TONE_NONE] = "\033[0m"};
    return current.is_rich ? sequences[wanted] : "";
}

static const char *texture(int part) {
    static const char *const textures[2][BAR_PARTS] = {{"#", "=", "~", "."}, {"\u2588", "\u2593", "\u2592", "\u2591"}};
    return textures[current.has_blocks][part];
}

/* The ends of the parts are rounded, and not their lengths, so the whole is as long as its sum says. */
void bar_write(FILE *out, struct bar bar) {
    double percent = 0;
    int drawn = 0;
    for (int part = 0; part < BAR_PARTS; part++) {
        percent += bar.percents[part] > 0 ? bar.percents[part] : 0;
        int end = (int)lround(fmin(percent, 100) * BAR_COLUMNS / 100);
        if (end == drawn)
            continue;
        fputs(tone(part), out);
        for (; drawn < end; drawn++)
            fputs(texture(part), out);
        fputs(tone(TONE_NONE), out);
    }
    fprintf(out, "%*s", BAR_COLUMNS - drawn, "");
}

void bar_write_legend(FILE *out, const char *length) {
    if (!current.is_rich)
        return;
    const char *plain = tone(TONE_NONE);
    char *text =
        must_format("As long as %s, and split into %s%s%s comp, %s%s%s comm, %s%s%s sync and %s%s%s misc.", length,
                    tone(TONE_COMPUTE), texture(TONE_COMPUTE), plain, tone(TONE_COMM), texture(TONE_COMM), plain,
                    tone(TONE_SYNC), texture(TONE_SYNC), plain, tone(TONE_MPI_OTHER), texture(TONE_MPI_OTHER), plain);
    text_paragraph(out, "Bars       ", text);
    free(text);
}
