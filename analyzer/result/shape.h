/* In what order rows are shown, and which of them. What is not shown is summed in a row named OTHER_NAME. */
#pragma once

#include "analyzer/result/rows.h"

#define SORT_CHOICES "time|self|count|compute|comm|sync|flops|messages|bytes|name|rank"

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
};

/* All zeroes shows everything, the longest first. */
struct shape {
    enum sort_key sort;
    uint32_t top, depth;   /* 0 for no limit */
    double min_percent;    /* of the total time */
    bool is_for_reading;   /* without any of those limits, what is long is cut to a readable size */
    bool heeds_visibility; /* the table leaves out what the program has hidden */
};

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
