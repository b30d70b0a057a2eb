/* Users' names as harmless text, and numbers for people to read. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "analyzer/output/look.h"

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

/* As few digits as give the same double back. */
struct number_text format_exactly(double value);

const char *plural(uint64_t count);
