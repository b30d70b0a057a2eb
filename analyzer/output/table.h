/* A small table of text: columns of right-aligned cells, and on each line a name at the end. */
#pragma once

#include "analyzer/output/text.h"
#include "formats/base/vector.h"

/* Start with the number of columns before the name, and zeroes. The first line is the headings. */
struct text_table {
    size_t column_count;
    VECTOR(char *) cells;
    bool keeps_beginnings;
    VECTOR(struct bar) bars; /* by line */
};

/* Cells come line by line, and each line ends with its name. The text is copied, and made harmless. */
void table_add(struct text_table *table, const char *text);
void table_add_number(struct text_table *table, double value, enum number_style style);

/* A percentage that, where the look is rich, also gives its line a bar before the name. */
void table_add_share(struct text_table *table, double percent, enum tone part);

/* Adds a whole line, whose cells are separated by `|`. */
void table_add_headings(struct text_table *table, const char *headings);

/* Writes the table and frees it. Unless `wide`, a name that does not fit loses its beginning, or its end. */
void table_write(FILE *out, struct text_table *table, bool wide);
