/* Text for people: its width, colours and bars, users' names made harmless, and numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum output_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

enum { USUAL_COLUMNS = 120, FEWEST_COLUMNS = 60, BAR_COLUMNS = 10 };

#define NARROW_WINDOW_TEXT "Some columns do not fit this window. --wide shows them all."

/* Without look_set, text is plain, as for a pipe. */
struct look {
    size_t columns;
    bool is_rich;    /* colours and bars */
    bool has_blocks; /* the terminal speaks UTF-8 */
};

/* Gives the look before. */
struct look look_set(struct look look);
size_t look_columns(void);
bool look_is_rich(void);

/* What text leaves out. Without brevity_set, that is nothing. */
struct brevity {
    bool hides_zeroes; /* columns that have nothing else */
    bool hides_legend;
};

void brevity_set(struct brevity brevity);
struct brevity brevity_get(void);

/* Before a legend. False if that is hidden, and then it says how to see it. */
bool legend_begin(FILE *out);

/* The first six are the parts of a time. Each has a colour and a texture, so that neither is needed alone. */
enum tone {
    TONE_COMPUTE,
    TONE_COMM,
    TONE_SYNC,
    TONE_IO,
    TONE_MPI_OTHER,
    TONE_IDLE,
    TONE_TITLE,
    TONE_HEADING,
    TONE_WARNING,
    TONE_NONE
};
enum { BAR_PARTS = TONE_IDLE + 1 };

/* The escape sequence that starts a tone, or for TONE_NONE ends it. Empty unless the look is rich. */
const char *tone(enum tone wanted);

/* Percentages of the full length, by tone. What is not a positive number is nothing. */
struct bar {
    double percents[BAR_PARTS];
};

/* Takes exactly so many columns. */
void bar_write(FILE *out, struct bar bar, int columns);

/* One column of that part. */
const char *bar_texture(int part);

/* The legend's line for the parts of bars, if there are bars. */
void bar_write_legend(FILE *out, const char *length);

/* The length of the well-formed UTF-8 character at `text`, and its code point; 0 if the bytes are no such thing. */
size_t utf8_decode(const char *text, uint32_t *code);

/* A copy in which bytes that are not UTF-8, control characters and those that reorder text are written as \xNN. The
 * caller frees it. */
char *text_harmless(const char *text);
void text_write(FILE *out, const char *text);

/* The columns that harmless text takes in a terminal. Tones take none. */
size_t text_width(const char *text);

/* Shortens harmless text, in place, to `width` columns that end in "...". */
void text_shorten(char *text, size_t width);

/* Writes harmless text as lines that fit the look's columns. The label starts the first, and the others are indented to
 * match. */
void text_paragraph(FILE *out, const char *label, const char *text);
__attribute__((format(printf, 3, 4))) void text_paragraph_of(FILE *out, const char *label, const char *format, ...);

/* Text that is written piece by piece, to what text_begin gives. The caller frees what text_end gives. */
struct text_buffer {
    FILE *out;
    char *text;
    size_t size;
};

FILE *text_begin(struct text_buffer *buffer);
char *text_end(struct text_buffer *buffer);

/* As text_paragraph, for text that is not harmless yet. It frees the text, and writes nothing if that is NULL. */
void text_paragraph_freeing(FILE *out, const char *label, char *text);

enum number_style {
    STYLE_COUNT,      /* 12, or 12.5 for a mean */
    STYLE_RATIO,      /* 1.2 */
    STYLE_FACTOR,     /* 1.23 */
    STYLE_SECONDS,    /* 1.234567 */
    STYLE_DURATION,   /* 1.23ms */
    STYLE_SCIENTIFIC, /* 1.23e+06 */
    STYLE_PERCENT,    /* 12.3 */
    STYLE_ROUGH,      /* 12 */
    STYLE_AMOUNT,     /* -1234567, or 0.00123 */
    STYLE_BYTES,      /* 1.2 MiB */
};

struct number_text {
    char text[48];
};

/* NAN is "-". */
struct number_text format_number(double value, enum number_style style);

/* The same with a sign, unless it is shown as 0. */
struct number_text format_change(double value, enum number_style style);

struct number_text format_whole(uint64_t value);

/* As few digits as give the same double back. */
struct number_text format_exactly(double value);

const char *plural(uint64_t count);
