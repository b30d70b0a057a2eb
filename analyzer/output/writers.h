/* The writers of any table (columns.h): as JSON, as CSV and as aligned text. `order` is as for scan_choose. */
#pragma once

#include "analyzer/output/columns.h"

/* JSON is written as it goes. A key is NULL inside an array. */
struct json {
    FILE *out;
    bool has_item; /* the open object or array needs a comma before the next */
    bool in_html;  /* where < could end the script */
};

/* Writes a whole document, which is a table of one row. */
void json_write(FILE *out, void (*columns)(struct scan *scan), const struct result *result, const void *context);

/* Writes the cells of a table of one row into the object that is open. */
void json_members(struct json *json, struct result_table table);

/* The syntax, for formats that are not tables. `bracket` is one of "{[" to open, and one of "}]" to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* Bytes that are not UTF-8 become the text \xNN. NULL is null. */
void json_string(struct json *json, const char *key, const char *text);

/* For text that another program will show: as text_harmless makes it. */
void json_harmless(struct json *json, const char *key, const char *text);

/* What is not finite is null. */
void json_number(struct json *json, const char *key, double value);
void json_whole(struct json *json, const char *key, uint64_t value);
void json_boolean(struct json *json, const char *key, bool value);

/* CSV by RFC 4180, with plain newlines. Scripts find columns by their places, so `order` keeps those that are released
 * where they are, and ends with "*" for any new one. */
void csv_write(FILE *out, struct result_table table, const char *order, bool has_headings);

/* Tables with different columns share one CSV by giving each number a line: its section, the row's columns of the names
 * below, and the number's own name and value. */
#define CSV_LONG_HEADINGS "section,name,detail,rank,peer,key,value\n"
void csv_write_long(FILE *out, const char *section, struct result_table table);

enum text_options {
    TEXT_WIDE = 1,             /* no limit of width */
    TEXT_KEEPS_BEGINNINGS = 2, /* a label that does not fit loses its end. Of a call path, the end says more */
    TEXT_LABELS_FIRST = 4,     /* one that does not fit then gets a line of its own */
};

/* Writes the columns that have headings, right-aligned, and then the label. No digit is ever cut. */
void text_write_table(FILE *out, struct result_table table, const char *order, unsigned options);

/* The same step by step, for a table with so many columns that they come in groups, and in several blocks. */
struct grid {
    struct scan scan;
    unsigned options;
    VECTOR(struct grid_column {
        uint32_t index; /* in the scan */
        char *group;    /* a heading over this column and those after it that have none */
        const char *heading;
        enum number_style style;
        size_t width;
        bool has_values;
    }) columns;
    size_t first, end; /* the columns that are shown */
    uint32_t label, bar[BAR_PARTS];
    size_t label_width;
    bool has_groups, has_bars;
};

struct grid grid_open(struct result_table table, unsigned options);
void grid_close(struct grid *grid);

/* A column that the table lacks has dashes. One that is part of the bar has no heading. */
void grid_add(struct grid *grid, const char *name, const char *group, const char *heading, enum number_style style);

/* Over all rows, so that all parts of an output line up. It drops the columns that brevity hides. */
void grid_measure(struct grid *grid);

/* Shows the columns from `first` on, as far as the window leaves room for labels. */
void grid_fit(struct grid *grid, size_t first);

/* Whether any of those columns has a number other than 0 in that row. */
bool grid_has_values(struct grid *grid, size_t row);

void grid_write_headings(FILE *out, const struct grid *grid, const char *label);
void grid_write_rows(FILE *out, struct grid *grid, size_t first, size_t count);
