/* How a result is declared as a table, and how any table is read.
 *
 * A table is declared by one function, which has a line for each column:
 *
 *     static void flow_columns(struct scan *scan) {
 *         const struct flow *flow = scan->item;
 *         COLUMN(scan, "from", WHOLE, flow->from, "From", STYLE_COUNT);
 *         COLUMN(scan, "bytes", WHOLE, flow->volume.bytes, "sent", STYLE_BYTES, .help = "Of all its messages.");
 *     }
 *
 * A scan calls it once to list the columns, and then no value is evaluated and there is no item. After that it calls it
 * for each row, and only the chosen columns' values are evaluated. So every row must pass the same columns, and which
 * those are may depend only on the scan's format, result and context. The JSON Schemas are made with a result of zeroes
 * and no context, so what JSON has of some runs only is a COLUMN_IF. */
#pragma once

#include "analyzer/output/text.h"
#include "analyzer/result/measures.h"

struct scan;

/* The rows that a declaration is applied to. A table in a cell takes the first three from its column and its scan,
 * where it has none of its own. */
struct result_table {
    void (*columns)(struct scan *scan);
    const struct result *result;
    const void *context;
    const void *items; /* NULL where the declaration goes by the row's index */
    size_t item_bytes;
    size_t first, count;
    /* In a result with `per_rank`, text has a line for each rank below each row, and CSV has those in its place. */
    bool is_by_rank;
    bool (*read)(struct scan *scan); /* for rows that come one by one: fills in the next, or gives false at the end */
};

#define ROWS(number) ((struct result_table){.count = (number)})
#define ROWS_AT(array, number)                                                                                         \
    ((struct result_table){.items = (array), .item_bytes = sizeof *(array), .count = (number)})
#define ROWS_OF(vector) ROWS_AT((vector).items, (vector).count)

static inline struct result_table table_with(void (*columns)(struct scan *), const struct result *result,
                                             const void *context, struct result_table rows) {
    rows.columns = columns;
    rows.result = result;
    rows.context = context;
    return rows;
}

enum column_type {
    TYPE_NUMBER,
    TYPE_WHOLE,
    TYPE_FLAG,
    TYPE_TEXT,
    /* Columns that belong together: an object in JSON, and elsewhere the start of their names, as in time_s_max. */
    TYPE_GROUP,
    TYPE_STATISTIC,
    /* Only JSON has the rest. */
    TYPE_LIST,     /* a table. If its one column has no key, a list of bare values */
    TYPE_OBJECT,   /* a table of one row */
    TYPE_CHILDREN, /* the last column. It holds the rows that follow, up to one whose cell, its level, is no deeper */
};

enum { IN_TEXT = 1 << FORMAT_TEXT, IN_JSON = 1 << FORMAT_JSON, IN_CSV = 1 << FORMAT_CSV };
enum { BAR_COMPUTE = 1 + TONE_COMPUTE, BAR_COMM, BAR_SYNC, BAR_IO };

/* The key of a column that stands in the schema for those that each trace names itself. */
#define ANY_KEY "*"

struct result_column {
    bool is_optional; /* JSON leaves the key out of some rows */
    const char *key;  /* which names its unit, if it has one */
    enum column_type type;
    const char *heading; /* text shows the columns that have one */
    enum number_style style;
    const char *help;
    unsigned only;             /* the formats that have it; 0 for all */
    bool is_nullable;          /* as any NUMBER is */
    bool is_signed;            /* text shows a + too */
    bool is_label;             /* it names the row in text */
    int bar;                   /* the part of its row's bar that this percentage is, if any */
    const char *name, *prefix; /* outside JSON: another name than its key, or another start than its group's name */
    void (*rows)(struct scan *scan); /* the declaration of a LIST or an OBJECT */
    const char *unit;                /* found from the key, unless it is given. Empty for none */
    /* These are the scan's. */
    uint32_t group, end; /* the column that holds it, or NONE; the next that it does not hold */
    bool is_chosen;
};

/* An absent cell has no key in JSON. A null one, or a number that is not finite, is null there. All are empty in CSV.
 * Text has a dash for NAN. DIGITS is a number that a double could not hold. */
enum cell_kind { CELL_ABSENT, CELL_NULL, CELL_REAL, CELL_WHOLE, CELL_DIGITS, CELL_TEXT, CELL_TABLE };

struct cell {
    enum cell_kind kind;
    void *owned; /* freed with the cell */
    union {
        double real;
        uint64_t whole;
        struct number_text digits;
        const char *text;
        struct result_table table;
    };
};

struct scan {
    struct result_table table;
    enum output_format format;
    const struct result *result;
    const void *context;
    /* The row. */
    const void *item;
    size_t index;
    uint32_t rank; /* counts the selected ranks; NONE for all */
    struct cell *cells;
    VECTOR(struct result_column) columns; /* each with its name and unit */
    VECTOR(uint32_t) chosen;              /* those that hold no others, in the order for writing */
    /* The rest is for the macros below. */
    bool is_declaring, is_skipped, has_begun;
    uint32_t next, open_group;
};

/* Lists the columns, and chooses none. */
struct scan scan_open(struct result_table table, enum output_format format);
void scan_close(struct scan *scan);

/* Chooses columns by a list of names and of ranges such as "min..max". A group stands for all that it holds, and "*"
 * for all that are left. Names that this table or format lacks are passed over. */
void scan_choose(struct scan *scan, const char *order);

/* Chooses one more, and gives its index. NONE if there is no such column. */
uint32_t scan_pick(struct scan *scan, const char *name);

/* Moves to the next row, whose cells last until the one after. False at the end. */
bool scan_next(struct scan *scan);

/* Starts anew, with those rows. */
void scan_seek(struct scan *scan, size_t first, size_t count);

/* For a table's `read`: makes the cells of that item. */
void scan_fill(struct scan *scan, const void *item);

/* Column NONE is absent. What is no number is NAN, and what is no text NULL. */
const struct cell *scan_cell(const struct scan *scan, uint32_t column);
double cell_number(const struct cell *cell);
const char *cell_string(const struct cell *cell);

/* All the digits of a number, or none if it is not finite. */
struct number_text cell_digits(const struct cell *cell);

static inline bool column_is_group(const struct result_column *column) {
    return column->type == TYPE_GROUP || column->type == TYPE_STATISTIC;
}

/* For declarations. A value is a number, text that outlives the row, a table or a cell. NULL is null, and so is NONE in
 * a uint32_t. What follows it are more members of the column, from the heading on. */
#define COLUMN(scan, its_key, its_type, value, ...)                                                                    \
    DECLARE_OR_PUT(scan, CELL(value), .key = (its_key), .type = TYPE_##its_type, __VA_ARGS__)
#define COLUMN_IF(scan, condition, its_key, its_type, value, ...)                                                      \
    DECLARE_OR_PUT(scan, WHEN(condition, value), .is_optional = true, .key = (its_key), .type = TYPE_##its_type,       \
                   __VA_ARGS__)

/* True if its columns are to follow, and after them group_end. */
#define GROUP(scan, is_there, ...)                                                                                     \
    (DECLARE_OR_PUT(scan, WHEN(is_there, true), .type = TYPE_GROUP, __VA_ARGS__), group_begin(scan))

/* A group of the minimum, maximum, mean and so on over ranks. In one rank's row, they are all its value. */
#define STATISTIC(scan, is_there, value, its_unit, ...)                                                                \
    (DECLARE_OR_PUT(scan, WHEN(is_there, true), .type = TYPE_STATISTIC, __VA_ARGS__),                                  \
     group_begin(scan) ? (statistic_columns(scan, (scan)->is_declaring ? (struct statistic){0} : (value), its_unit),   \
                          group_end(scan))                                                                             \
                       : (void)0)

/* True if the row is to be left out. The declaration must then return. */
#define SKIP_IF(scan, condition) (!(scan)->is_declaring && ((scan)->is_skipped = (condition)))

#define ABSENT ((struct cell){.kind = CELL_ABSENT})
#define WHEN(condition, value) ((condition) ? CELL(value) : ABSENT)

/* clang-format off */
#define CELL(value)                                                                                                    \
    _Generic((value), double: cell_real, int: cell_real, bool: cell_whole, uint64_t: cell_whole, uint32_t: cell_index, \
             char *: cell_text, const char *: cell_text, struct result_table: cell_table, struct cell: cell_as_it_is)(value)
/* clang-format on */

#define DECLARE_OR_PUT(scan, cell, ...)                                                                                \
    ((scan)->is_declaring                              ? scan_declare(scan, (struct result_column){__VA_ARGS__})       \
     : (scan)->columns.items[(scan)->next++].is_chosen ? scan_put(scan, cell)                                          \
                                                       : (void)0)

static inline struct cell cell_real(double real) {
    return (struct cell){.kind = CELL_REAL, .real = real};
}

static inline struct cell cell_whole(uint64_t whole) {
    return (struct cell){.kind = CELL_WHOLE, .whole = whole};
}

static inline struct cell cell_index(uint32_t index) {
    return (struct cell){.kind = index == NONE ? CELL_NULL : CELL_WHOLE, .whole = index};
}

static inline struct cell cell_text(const char *text) {
    return (struct cell){.kind = text ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell cell_table(struct result_table table) {
    return (struct cell){.kind = CELL_TABLE, .table = table};
}

static inline struct cell cell_as_it_is(struct cell cell) {
    return cell;
}

/* These two cells free the text, or the table's items. */
static inline struct cell own_text(char *text) {
    return (struct cell){.kind = text ? CELL_TEXT : CELL_NULL, .owned = text, .text = text};
}

static inline struct cell own_rows(struct result_table table) {
    return (struct cell){.kind = CELL_TABLE, .owned = (void *)table.items, .table = table};
}

/* The declarations of lists of double, of uint32_t and of char *. */
void bare_number(struct scan *scan);
void bare_whole(struct scan *scan);
void bare_text(struct scan *scan);

/* What a declaration works out before its columns must ask this first. */
static inline bool scan_has_row(const struct scan *scan) {
    return !scan->is_declaring;
}

static inline bool scan_is_by_rank(const struct scan *scan) {
    return scan->table.is_by_rank && scan->format != FORMAT_JSON && scan->result->per_rank;
}

void scan_declare(struct scan *scan, struct result_column column);
void scan_put(struct scan *scan, struct cell cell);
bool group_begin(struct scan *scan);
void group_end(struct scan *scan);
void statistic_columns(struct scan *scan, struct statistic statistic, enum unit unit);
