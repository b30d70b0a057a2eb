/* The totals of short instances that a thread has not written, as lists of trees. A list is the index of its first
 * fold, and 0 is the empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_FOLDS = 512 };

/* Instances are added up if they agree in this. */
struct instance_kind {
    uint32_t region, callers;
    uint32_t team;     /* of a parallel region; else 0 */
    uint16_t forked;   /* the size of that team, on its master; else 0 */
    uint8_t role;      /* an `enum region_role` */
    uint8_t blocks_on; /* an `enum blocker` plus 1, or 0 */
    /* Of a call on a file; else 0. */
    uint32_t file;
    uint16_t file_call; /* an `enum file_call` */
    uint16_t outcome;   /* 1 plus the class of a transfer's size, or plus an open's mode; else 0 */
};

struct fold {
    struct instance_kind kind;
    uint16_t next, children;
    bool may_wait;
    uint32_t calls, shortest_ticks, longest_ticks;
    uint32_t awaited; /* the system id that has ended most of the waiting, if any has a majority */
    uint64_t ticks, squared_ticks, waited_ticks, lead_ticks;
    uint64_t object; /* on which the first instance blocked */
    uint64_t bytes;
};

/* All zeroes is empty. */
struct folds {
    uint16_t used, free;
    struct fold items[MOST_FOLDS + 1];
};

static inline bool folds_have_room(const struct folds *folds) {
    return folds->free || folds->used < MOST_FOLDS;
}

/* Adds one to a list, and takes over its children. There must be room. */
void folds_add(struct folds *folds, uint16_t *list, const struct fold *fold);

/* Moves the tasks of one list to another, and gives their time. */
uint64_t folds_move_tasks(struct folds *folds, uint16_t *from, uint16_t *to);

/* Makes all lists invalid. */
static inline void folds_clear(struct folds *folds) {
    folds->used = folds->free = 0;
}
