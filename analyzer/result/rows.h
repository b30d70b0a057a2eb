/* A hierarchy of rows. The call tree is one, and so is the table: the whole run, its stages, and their events. */
#pragma once

#include "analyzer/result/quantities.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/region.h"

/* A row as one rank has it. */
struct rank_row {
    uint32_t parent; /* an earlier row; NONE for the first, which is the whole run */
    uint32_t key;    /* tells the children of one parent apart, alike on all ranks */
    const char *name;
    enum region_kind kind;
    union amount values[QUANTITY_COUNT];
    union amount in_stage[QUANTITY_COUNT]; /* in the table: the part that lay in the row's own stage */
    uint128 instance_ticks;                /* of the instances that `count` and `time2` speak of */
};

struct rank_rows {
    VECTOR(struct rank_row) list;
    struct map by_key;
};

/* The index of the row with that parent and key, new if need be. The name is borrowed. */
uint32_t rank_rows_find(struct rank_rows *rows, uint32_t parent, uint32_t key, const char *name, enum region_kind kind);
void rank_rows_free(struct rank_rows *rows);

struct row {
    uint32_t parent, depth;
    char *name;
    enum region_kind kind;
    struct statistic statistics[QUANTITY_COUNT];
    union amount in_stage[QUANTITY_COUNT]; /* summed over ranks */
    uint128 instance_ticks;
};

static inline const char *row_kind_name(const struct row *row) {
    return row->parent == NONE ? "total" : region_kind_name(row->kind);
}

/* Once finished, each row is followed by its children, the longest first. */
struct rows {
    VECTOR(struct row) list;
    struct map by_key;
};

/* Ranks must come in order, which makes floating sums the same for any number of workers. See statistic_add. */
void rows_merge(struct rows *rows, const struct rank_rows *own, uint32_t rank, uint32_t rank_count);

/* With `keep_top_order`, the root's children stay in the order in which they first appeared. */
void rows_finish(struct rows *rows, uint32_t rank_count, bool keep_top_order);

void rows_free(struct rows *rows);
