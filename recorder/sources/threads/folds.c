/* A list has a fold for each place in the code, and so stays short enough to be searched from its start. */
#include "recorder/sources/threads/folds.h"

#include <string.h>

#include "formats/model/region.h"

/* The link that leads to the fold of that kind, or else the list's last. */
static inline uint16_t *find(struct folds *folds, uint16_t *link, const struct instance_kind *kind) {
    while (*link && memcmp(&folds->items[*link].kind, kind, sizeof *kind) != 0)
        link = &folds->items[*link].next;
    return link;
}

/* Boyer and Moore's vote, weighted by time. */
static inline void vote(struct fold *sum, const struct fold *part) {
    if (sum->awaited == part->awaited) {
        sum->lead_ticks += part->lead_ticks;
    } else if (sum->lead_ticks >= part->lead_ticks) {
        sum->lead_ticks -= part->lead_ticks;
    } else {
        sum->awaited = part->awaited;
        sum->lead_ticks = part->lead_ticks - sum->lead_ticks;
    }
}

static void move(struct folds *folds, uint16_t index, uint16_t *list);

static inline void add_up(struct folds *folds, struct fold *sum, const struct fold *part) {
    sum->calls += part->calls;
    sum->ticks += part->ticks;
    sum->squared_ticks += part->squared_ticks;
    sum->waited_ticks += part->waited_ticks;
    sum->bytes += part->bytes;
    sum->may_wait |= part->may_wait;
    sum->shortest_ticks = part->shortest_ticks < sum->shortest_ticks ? part->shortest_ticks : sum->shortest_ticks;
    sum->longest_ticks = part->longest_ticks > sum->longest_ticks ? part->longest_ticks : sum->longest_ticks;
    vote(sum, part);
    for (uint16_t child = part->children, next; child; child = next) {
        next = folds->items[child].next;
        move(folds, child, &sum->children);
    }
}

/* The fold must be in no list. */
static void move(struct folds *folds, uint16_t index, uint16_t *list) {
    struct fold *fold = &folds->items[index];
    uint16_t *link = find(folds, list, &fold->kind);
    if (*link) {
        add_up(folds, &folds->items[*link], fold);
        fold->next = folds->free;
        folds->free = index;
    } else {
        fold->next = 0;
        *link = index;
    }
}

void folds_add(struct folds *folds, uint16_t *list, const struct fold *fold) {
    uint16_t *link = find(folds, list, &fold->kind);
    if (*link) {
        add_up(folds, &folds->items[*link], fold);
        return;
    }
    *link = folds->free ? folds->free : ++folds->used;
    folds->free = folds->free ? folds->items[folds->free].next : 0;
    folds->items[*link] = *fold;
}

uint64_t folds_move_tasks(struct folds *folds, uint16_t *from, uint16_t *to) {
    uint64_t ticks = 0;
    for (uint16_t index; (index = *from);) {
        struct fold *fold = &folds->items[index];
        if (fold->kind.role == ROLE_TASK) {
            ticks += fold->ticks;
            *from = fold->next;
            move(folds, index, to);
        } else {
            from = &fold->next;
        }
    }
    return ticks;
}
