/* A hierarchy of rows. The call tree is one, and so is the table: the whole run, its stages, and their events. */
#pragma once

#include "analyzer/result/quantities.h"
#include "formats/base/map.h"
#include "formats/base/names.h"
#include "formats/base/vector.h"
#include "formats/model/region.h"

/* The keys of the rows that sum what is not shown, which sort after all others. */
#define OTHER_STAGES_KEY (NONE - 1)
#define OTHER_KEY (NONE - 2)
#define OTHER_STAGES_NAME "other stages"
#define OTHER_NAME "other"

#define WHITE_SPACE " \t\n\v\f\r"

/* A row's sums are numbered: the quantities, and then these. */
enum {
    SUM_IN_STAGE = QUANTITY_COUNT,           /* for each quantity in the table: the part in the row's own stage */
    SUM_INSTANCE_TICKS = 2 * QUANTITY_COUNT, /* of the instances that `count` and `time2` speak of */
    SUM_NOISE, /* a real: their squared deviations within each context, in ticks. NAN if threads shared one */
    SUM_EXTRAS,
};

/* The sums of any number of rows. There may be millions, and most of their sums are 0, so they are kept in blocks of
 * columns, and a column exists only once it has something else. All zeroes is empty. */
struct sheet {
    VECTOR(struct sheet_block *) blocks;
};

/* Where those of one row are. It stays valid while the sheet grows. */
struct sums {
    struct sheet_block *block;
    uint32_t index;
};

struct sums sheet_row(struct sheet *sheet, const struct extras *extras, size_t row);
void sheet_free(struct sheet *sheet);

union amount sums_get(struct sums sums, unsigned which);
void sums_add_whole(struct sums sums, unsigned which, uint128 more);
void sums_add_real(struct sums sums, unsigned which, double more);

/* By the extra's rule. */
void sums_add_extra(struct sums sums, const struct extras *extras, uint32_t extra, double more);

/* All of them, but for the settings. */
void sums_add_all(struct sums sums, const struct extras *extras, struct sums more);

/* A row as one rank has it. */
struct rank_row {
    uint32_t parent; /* an earlier row; NONE for the first, which is the whole run */
    uint32_t key;    /* tells the children of one parent apart, alike on all ranks */
    const char *name;
    enum region_kind kind;
    uint32_t hidden_count; /* how many rows it sums, with OTHER_KEY */
    struct sums sums;
    struct spread spread;
};

struct rank_rows {
    const struct extras *extras; /* set this first */
    VECTOR(struct rank_row) list;
    struct map by_key;
    struct sheet sheet;
};

static inline union amount rank_row_value(const struct rank_row *row, enum quantity quantity) {
    return sums_get(row->sums, quantity);
}

/* The index of the row with that parent and key, new if need be. The name is borrowed. */
uint32_t rank_rows_find(struct rank_rows *rows, uint32_t parent, uint32_t key, const char *name, enum region_kind kind);

/* Adds all figures of another row, but for its settings. */
void rank_row_add(const struct extras *extras, struct rank_row *sum, const struct rank_row *more);

void rank_row_copy_settings(const struct extras *extras, struct rank_row *row, const struct rank_row *from);

void rank_rows_free(struct rank_rows *rows);

struct label {
    uint32_t id;
    bool has_id; /* it is one event or stage */
    bool is_hidden, is_paused;
};

struct row {
    uint32_t parent, depth, key, hidden_count;
    const char *name;
    enum region_kind kind;
    struct label label;
    struct sums sums; /* over ranks */
    struct spread spread;
};

/* What these point to lasts as long as the row. A rank whose value is 0 is not among the `ranks_seen`, unless it made a
 * setting so. */
struct statistic row_statistic(const struct row *row, enum quantity quantity);
struct statistic row_extra(const struct row *row, uint32_t extra);

/* Over all ranks, of a quantity that is a whole number. */
static inline uint128 row_sum(const struct row *row, enum quantity quantity) {
    return sums_get(row->sums, quantity).whole;
}

static inline union amount row_in_stage(const struct row *row, enum quantity quantity) {
    return sums_get(row->sums, SUM_IN_STAGE + quantity);
}

static inline struct spread row_spread(const struct row *row) {
    return row->spread;
}

/* White space around a name cannot be seen in a table, and some of PETSc's names have it. `wanted` has none. */
bool name_is(const char *name, const char *wanted);

/* Whether it is `wanted` with the file of a static function, as in "relax (fine.c)". */
bool name_adds_file_to(const char *name, const char *wanted);

static inline bool row_is_other(const struct row *row) {
    return row->key == OTHER_KEY || row->key == OTHER_STAGES_KEY;
}

static inline const char *row_kind_name(const struct row *row) {
    return row->parent == NONE ? "total" : row_is_other(row) ? "other" : region_kind_name(row->kind);
}

/* Once finished, each row is followed by its children. */
struct rows {
    VECTOR(struct row) list;
    struct map by_key;
    struct sheet sheet;
    struct names names;
};

/* Ranks must come in order, which makes floating sums the same for any number of workers. See statistic_add. */
void rows_merge(struct rows *rows, const struct rank_rows *own, uint32_t rank, uint32_t rank_count);

/* From then on, the statistics count the ranks that lack a row. rows_finish calls it. */
void rows_count_ranks(struct rows *rows, uint32_t rank_count);

void rows_free(struct rows *rows);

#define SORT_CHOICES "time|self|count|compute|comm|sync|flops|messages|bytes|name|rank|io"

enum sort_key {
    SORT_TIME,
    SORT_SELF,
    SORT_COUNT,
    SORT_COMPUTE,
    SORT_COMM,
    SORT_SYNC,
    SORT_FLOPS,
    SORT_MESSAGES,
    SORT_BYTES,
    SORT_NAME,
    SORT_RANK, /* the slowest */
    SORT_IO,
};

/* In what order rows are shown, and which of them. What is not shown is summed in a row named OTHER_NAME. All zeroes
 * shows everything, the longest first. */
struct shape {
    enum sort_key sort;
    uint32_t top, depth;   /* 0 for no limit */
    double min_percent;    /* of the total time */
    bool is_for_reading;   /* without any of those limits, what is long is cut to a readable size */
    bool hides_tiny;       /* with that, so are the rows below TINY_SHARE */
    bool heeds_visibility; /* the table leaves out what the program has hidden */
    bool without_tree;     /* it is not shown, so the tree need only hold its root and the throttled events */
};

/* Of the length of the run, for a row's sum over all ranks. */
#define TINY_SHARE 0.001

static inline bool shape_has_limits(const struct shape *shape) {
    return shape->top || shape->depth || shape->min_percent > 0;
}

static inline bool shape_may_cut(const struct shape *shape) {
    return shape_has_limits(shape) || shape->is_for_reading || shape->heeds_visibility;
}

/* Which of the merged rows are shown, before they are finished. The caller frees both arrays. */
struct choice {
    bool *shown; /* NULL if all are */
    uint32_t *hidden_children;
};

struct choice rows_choose(const struct rows *rows, const struct shape *shape, bool is_tree);

/* Replaces one rank's rows by those that are shown and the sums of the others. Merging those again gives the sums true
 * minima and maxima over ranks. With `holds_children`, a row's time is its self time plus its children's. */
void rank_rows_cut(struct rank_rows *own, const struct rows *all, const struct choice *choice, bool holds_children);

/* Puts the rows in reading order. A table's stages stay in the order in which they first appeared, unless they are to
 * be sorted by something other than time. */
void rows_finish(struct rows *rows, uint32_t rank_count, enum sort_key sort, bool is_tree);

/* For each node of a forest, the nearest node above it whose key in `has` is the one that it `wants`, or NONE. A key of
 * NONE matches nothing. Parents come before their children, and a root's is NONE. The time does not depend on the
 * depth. The caller frees the list. */
uint32_t *find_ancestors(size_t count, const uint32_t *parents, const uint32_t *has, const uint32_t *wants);
