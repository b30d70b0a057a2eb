/* Lays rows out as aligned text, by a table of columns. */
#pragma once

#include "analyzer/output/text.h"
#include "analyzer/result/measures.h"

/* What a column's index is: an `enum quantity`, an `enum measure`, an `enum known_counter`, an `enum label_part`, or
 * that of an extra. */
enum column_source { FROM_QUANTITY, FROM_MEASURE, FROM_KNOWN, FROM_LABEL, FROM_EXTRA };

struct column {
    const char *group; /* a heading over this column and those after it that have none. In it, %s is the time's unit */
    const char *heading;
    enum number_style style;
    unsigned sets; /* which of a renderer's layouts show it */
    enum column_source source;
    int index;
    enum combination combination;
};

#define OF_QUANTITY(name, over_ranks) FROM_QUANTITY, QUANTITY_##name, OVER_RANKS_##over_ranks
#define OF_MEASURE(name) FROM_MEASURE, MEASURE_##name, OVER_RANKS_SUM

enum { GRID_FIXED_COLUMNS = 59, GRID_MAX_COLUMNS = GRID_FIXED_COLUMNS + 2 * (KNOWN_COUNTER_COUNT + MAX_COUNTERS) };

/* First pass every row to grid_measure, so that all parts of an output line up. Then write headings and rows. */
struct grid {
    const struct column *columns[GRID_MAX_COLUMNS];
    const char *groups[GRID_MAX_COLUMNS];
    size_t widths[GRID_MAX_COLUMNS];
    size_t column_count;
    size_t name_width;
    const char *time_unit;
    bool names_last;     /* names then follow the numbers, indented by their depth */
    bool wide;           /* no limit of width */
    bool all_ranks_only; /* no lines for single ranks */
    bool has_bars;       /* beside the names, where the look is rich */
};

/* Takes the columns that are in one of `sets`. Set the last five members before. */
void grid_choose(struct grid *grid, const struct column *columns, size_t count, unsigned sets);

/* Takes one more. It must outlive the grid. */
void grid_add(struct grid *grid, const struct column *column);

double column_value(const struct column *column, struct view view);

void grid_measure(struct grid *grid, struct view view);

/* After measuring: where the look leaves too little room for names, moves the last groups of columns to `rest`, which
 * may be NULL to drop them. False if all fit. */
bool grid_split(struct grid *grid, struct grid *rest);

void grid_write_headings(FILE *out, const struct grid *grid, const char *name_heading);

/* Also writes a line for each rank if the result has them. */
void grid_write_row(FILE *out, const struct grid *grid, struct view view);

/* "s", or "thread-s" where a rank's figure is a sum over several threads. */
const char *profile_time_unit(const struct result *result, const struct profile *profile);

/* Whether any row has some of that. */
bool rows_have(const struct rows *rows, enum quantity quantity);

/* Whether any row sums others that are not shown. */
bool rows_have_other(const struct rows *rows);
