/* How text looks: its width, and on a terminal its colours and bars. Without look_set, it is plain text for a pipe. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { USUAL_COLUMNS = 120, FEWEST_COLUMNS = 60, BAR_COLUMNS = 10 };

#define NARROW_WINDOW_TEXT "Some columns do not fit this window. --wide shows them all."

struct look {
    size_t columns;
    bool is_rich;    /* colours and bars */
    bool has_blocks; /* the terminal speaks UTF-8 */
};

/* Gives the look before. */
struct look look_set(struct look look);
size_t look_columns(void);
bool look_is_rich(void);

/* The first four are the parts of a time. Each has a colour and a texture, so that neither is needed alone. */
enum tone { TONE_COMPUTE, TONE_COMM, TONE_SYNC, TONE_MPI_OTHER, TONE_TITLE, TONE_HEADING, TONE_WARNING, TONE_NONE };
enum { BAR_PARTS = TONE_MPI_OTHER + 1 };

/* The escape sequence that starts a tone, or for TONE_NONE ends it. Empty unless the look is rich. */
const char *tone(enum tone wanted);

/* Percentages of the full length, by tone. What is not a positive number is nothing. */
struct bar {
    double percents[BAR_PARTS];
};

/* Takes exactly BAR_COLUMNS. */
void bar_write(FILE *out, struct bar bar);

/* The legend's line for the parts of bars, if there are bars. */
void bar_write_legend(FILE *out, const char *length);
