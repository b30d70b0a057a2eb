/* Two runs, row beside row. docs/comparing.md defines each figure. */
#pragma once

#include "analyzer/compare/side.h"

enum { OLD, NEW, SIDE_COUNT };

struct change {
    uint32_t parent, depth;
    const struct side_row *rows[SIDE_COUNT]; /* NULL on the side that lacks it */
    const char *name;
    enum region_kind kind;
    double weight; /* the size of the change by which it is sorted. In a tree, of the largest at or below it */
};

struct function_change {
    const char *name;
    double time_s[SIDE_COUNT];
    double margin_s; /* of the difference */
};

struct comparison {
    const struct side *sides;
    bool is_tree;
    enum figure order;
    /* The whole run comes first. In a tree, each row is followed by its children, the largest change first. In a table
     * the stages follow, and then all events, the largest change first. */
    VECTOR(struct change) changes;
    VECTOR(struct function_change) functions; /* the largest change first. Empty unless both have samples */
};

/* It borrows both sides, which are both trees or both tables. */
struct comparison compare_sides(const struct side sides[SIDE_COUNT], enum figure order);
void comparison_free(struct comparison *comparison);

/* 0 on a side that lacks the row. */
double change_figure(const struct change *change, int side, enum figure figure);
double change_of(const struct change *change, enum figure figure);

/* These give NAN where there is no such number. */
double change_percent(const struct change *change, enum figure figure);
double change_noise_s(const struct change *change);
double change_speedup(const struct change *change);
double change_efficiency(const struct comparison *comparison, const struct change *change);

bool change_is_noise(const struct comparison *comparison, const struct change *change);

/* "appeared", "vanished" or "both" */
const char *change_status(const struct change *change);

static inline double function_change_s(const struct function_change *change) {
    return change->time_s[NEW] - change->time_s[OLD];
}

static inline bool function_change_is_noise(const struct function_change *change) {
    return __builtin_fabs(function_change_s(change)) <= change->margin_s;
}

/* Of the time that the runs took. */
double comparison_percent(const struct comparison *comparison);

/* blame.c: where a change of time comes from. By size alone, the events that enclose all others would always lead. */

/* Lowers the weights of a table's events, so that each follows the one that its change is really about. */
void blame_events(struct comparison *comparison);

/* The row that says most about the change in a comparison that is sorted by time, or NULL if nothing has changed. */
const struct change *comparison_culprit(const struct comparison *comparison);
