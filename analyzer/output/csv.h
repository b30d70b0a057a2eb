/* Writes CSV by RFC 4180, with plain newlines. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct csv {
    FILE *out;
    bool in_line;
};

/* The text is made harmless, and an apostrophe is put before what a spreadsheet would take for a formula. */
void csv_text(struct csv *csv, const char *text);

/* What is not finite is an empty cell. */
void csv_number(struct csv *csv, double value);

/* For a number that is text already. */
void csv_verbatim(struct csv *csv, const char *text);

void csv_end_line(struct csv *csv);
