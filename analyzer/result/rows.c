/* Merges the ranks' rows, and puts them in reading order. */
#include "analyzer/result/rows.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

uint32_t rank_rows_find(struct rank_rows *rows, uint32_t parent, uint32_t key, const char *name,
                        enum region_kind kind) {
    uint32_t index = map_get(&rows->by_key, pair_key(parent, key));
    if (index == NONE) {
        index = (uint32_t)rows->list.count;
        must_succeed(map_put(&rows->by_key, pair_key(parent, key), index));
        *MUST_ADD(&rows->list) = (struct rank_row){.parent = parent, .key = key, .name = name, .kind = kind};
    }
    return index;
}

void rank_rows_free(struct rank_rows *rows) {
    free(rows->list.items);
    map_free(&rows->by_key);
    *rows = (struct rank_rows){0};
}

void rows_merge(struct rows *rows, const struct rank_rows *own, uint32_t rank, uint32_t rank_count) {
    uint32_t *merged = must_allocate(own->list.count, sizeof *merged);
    for (size_t i = 0; i < own->list.count; i++) {
        const struct rank_row *from = &own->list.items[i];
        uint32_t parent = from->parent == NONE ? NONE : merged[from->parent];
        merged[i] = map_get(&rows->by_key, pair_key(parent, from->key));
        if (merged[i] == NONE) {
            merged[i] = (uint32_t)rows->list.count;
            must_succeed(map_put(&rows->by_key, pair_key(parent, from->key), merged[i]));
            uint32_t depth = parent == NONE ? 0 : rows->list.items[parent].depth + 1;
            *MUST_ADD(&rows->list) =
                (struct row){.parent = parent, .depth = depth, .name = must_copy(from->name), .kind = from->kind};
        }
        struct row *row = &rows->list.items[merged[i]];
        row->instance_ticks += from->instance_ticks;
        for (int q = 0; q < QUANTITY_COUNT; q++) {
            statistic_add(&row->statistics[q], quantities[q].unit, rank, from->values[q], rank_count);
            amount_add(&row->in_stage[q], from->in_stage[q], quantities[q].unit);
        }
    }
    free(merged);
}

struct sibling {
    const struct row *row;
    uint32_t index;
    bool keeps_order;
};

static int compare_siblings(const void *left, const void *right) {
    const struct sibling *a = left;
    const struct sibling *b = right;
    if (a->row->parent != b->row->parent)
        return COMPARE(a->row->parent, b->row->parent);
    int order = COMPARE(b->row->statistics[QUANTITY_TIME].sum.whole, a->row->statistics[QUANTITY_TIME].sum.whole);
    order = order ? order : strcmp(a->row->name, b->row->name);
    return order && !a->keeps_order ? order : COMPARE(a->index, b->index);
}

/* Gives each row's place in reading order. Parents come before their children in the list, so no recursion is needed,
 * however deep the tree is. */
static uint32_t *reading_order(const struct rows *rows, bool keep_top_order) {
    size_t count = rows->list.count;
    struct sibling *siblings = must_allocate(count, sizeof *siblings);
    uint32_t *below = must_allocate(count, sizeof *below);
    uint32_t *places = must_allocate(count, sizeof *places);
    for (uint32_t i = (uint32_t)count - 1; i > 0; i--) {
        const struct row *row = &rows->list.items[i];
        siblings[i - 1] = (struct sibling){row, i, keep_top_order && row->parent == 0};
        below[row->parent] += below[i] + 1;
    }
    sort_items(siblings, count - 1, sizeof *siblings, compare_siblings);
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t parent = siblings[i].row->parent;
        bool first = i == 0 || siblings[i - 1].row->parent != parent;
        places[siblings[i].index] =
            first ? places[parent] + 1 : places[siblings[i - 1].index] + below[siblings[i - 1].index] + 1;
    }
    free(siblings);
    free(below);
    return places;
}

void rows_finish(struct rows *rows, uint32_t rank_count, bool keep_top_order) {
    map_free(&rows->by_key);
    if (rows->list.count == 0)
        return;
    uint32_t *places = reading_order(rows, keep_top_order);
    struct row *ordered = must_allocate(rows->list.count, sizeof *ordered);
    for (size_t i = 0; i < rows->list.count; i++) {
        struct row *row = &ordered[places[i]];
        *row = rows->list.items[i];
        row->parent = row->parent == NONE ? NONE : places[row->parent];
        for (int q = 0; q < QUANTITY_COUNT; q++)
            statistic_finish(&row->statistics[q], quantities[q].unit, rank_count);
    }
    free(rows->list.items);
    rows->list.items = ordered;
    rows->list.capacity = rows->list.count;
    free(places);
}

void rows_free(struct rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++) {
        free(rows->list.items[i].name);
        for (int q = 0; q < QUANTITY_COUNT; q++)
            free(rows->list.items[i].statistics[q].per_rank);
    }
    free(rows->list.items);
    map_free(&rows->by_key);
}
