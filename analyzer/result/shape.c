/* The order of rows, which of them are shown, and the search for ancestors. */
#include "analyzer/result/rows.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"

/* A table is cut to so many events a stage, and a tree to so many paths, once that leaves out a few. */
enum { READABLE_EVENTS = 30, READABLE_PATHS = 60, WORTH_CUTTING = 5 };

static long double sum_of(const struct row *row, enum quantity quantity) {
    union amount sum = sums_get(row->sums, quantity);
    return quantities[quantity].unit == UNIT_REAL ? sum.real : (long double)sum.whole;
}

/* For keys that are no amount, the time. What collectives send they also receive, so it counts twice as messages do. */
static long double weight_of(const struct row *row, enum sort_key key) {
    static const enum quantity by_key[] = {
        [SORT_TIME] = QUANTITY_TIME,       [SORT_SELF] = QUANTITY_SELF,      [SORT_COUNT] = QUANTITY_CALLS,
        [SORT_COMPUTE] = QUANTITY_COMPUTE, [SORT_COMM] = QUANTITY_COMM,      [SORT_SYNC] = QUANTITY_SYNC,
        [SORT_FLOPS] = QUANTITY_FLOPS,     [SORT_MESSAGES] = QUANTITY_SENDS, [SORT_BYTES] = QUANTITY_BYTES_SENT,
        [SORT_NAME] = QUANTITY_TIME,       [SORT_RANK] = QUANTITY_TIME,      [SORT_IO] = QUANTITY_IO};
    return sum_of(row, by_key[key]) +
           (key == SORT_MESSAGES ? sum_of(row, QUANTITY_RECVS)
            : key == SORT_BYTES  ? sum_of(row, QUANTITY_BYTES_RECEIVED) + 2 * sum_of(row, QUANTITY_COLLECTIVE_BYTES)
                                 : 0);
}

struct sibling {
    long double weight; /* the larger comes first */
    const struct row *row;
    uint32_t index;
    bool by_name;
};

static int compare_siblings(const void *left, const void *right) {
    const struct sibling *a = left;
    const struct sibling *b = right;
    if (a->row->parent != b->row->parent)
        return COMPARE(a->row->parent, b->row->parent);
    if (row_is_other(a->row) || row_is_other(b->row))
        return COMPARE(a->row->key, b->row->key);
    int order = a->by_name ? 0 : COMPARE(b->weight, a->weight);
    order = order || a->by_name ? order : COMPARE(sum_of(b->row, QUANTITY_TIME), sum_of(a->row, QUANTITY_TIME));
    order = order ? order : strcmp(a->row->name, b->row->name);
    return order ? order : COMPARE(a->index, b->index);
}

/* All rows but the first, by parent and then by weight. */
static struct sibling *weigh_siblings(const struct rows *rows, enum sort_key key) {
    struct sibling *siblings = must_allocate(rows->list.count, sizeof *siblings);
    for (uint32_t i = 1; i < rows->list.count; i++)
        siblings[i - 1] = (struct sibling){weight_of(&rows->list.items[i], key), &rows->list.items[i], i, false};
    return siblings;
}

static int compare_weights(const void *left, const void *right) {
    return COMPARE(*(const long double *)right, *(const long double *)left);
}

/* Each path's weight or that of the heaviest below it, so that a path that is shown has its callers shown. */
static long double *subtree_weights(const struct rows *rows, enum sort_key key) {
    long double *weights = must_allocate(rows->list.count, sizeof *weights);
    for (size_t i = rows->list.count; i-- > 0;) {
        const struct row *row = &rows->list.items[i];
        weights[i] = weights[i] > weight_of(row, key) ? weights[i] : weight_of(row, key);
        if (i > 0 && weights[i] > weights[row->parent])
            weights[row->parent] = weights[i];
    }
    return weights;
}

static void choose_readable_paths(const struct rows *rows, enum sort_key key, bool *shown) {
    size_t count = rows->list.count;
    if (count < READABLE_PATHS + WORTH_CUTTING)
        return;
    long double *weights = subtree_weights(rows, key);
    long double *sorted = memcpy(must_allocate(count, sizeof *sorted), weights, count * sizeof *sorted);
    sort_items(sorted, count, sizeof *sorted, compare_weights);
    long double least = sorted[READABLE_PATHS - 1];
    size_t ties = 0;
    for (size_t i = 0; i < READABLE_PATHS; i++)
        ties += sorted[i] == least;
    for (size_t i = 0; i < count; i++) {
        bool takes_tie = weights[i] == least && ties > 0;
        shown[i] = weights[i] > least || takes_tie;
        ties -= takes_tie;
    }
    free(weights);
    free(sorted);
}

/* A function with less than this share rests on a few samples. A short tree keeps it for the calls under it. */
#define READABLE_FUNCTION_SHARE 0.005

static void hide_small_functions(const struct rows *rows, enum sort_key key, bool *shown) {
    bool keeps_calls = key != SORT_TIME || rows->list.count < READABLE_PATHS + WORTH_CUTTING;
    bool *has_calls = must_allocate(rows->list.count, sizeof *has_calls);
    for (size_t i = rows->list.count; i-- > 1;) {
        const struct row *row = &rows->list.items[i];
        has_calls[i] |= row->kind != REGION_FUNCTION;
        has_calls[row->parent] |= has_calls[i];
        shown[i] &= row->kind != REGION_FUNCTION || (has_calls[i] && keeps_calls) ||
                    sum_of(row, QUANTITY_TIME) >= READABLE_FUNCTION_SHARE * sum_of(rows->list.items, QUANTITY_TIME);
    }
    free(has_calls);
}

static void choose_children(const struct rows *rows, const struct shape *shape, bool is_tree, bool *shown) {
    size_t count = rows->list.count - 1;
    struct sibling *siblings = weigh_siblings(rows, shape->sort);
    sort_items(siblings, count, sizeof *siblings, compare_siblings);
    long double least = sum_of(rows->list.items, QUANTITY_TIME) * shape->min_percent;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && siblings[end].row->parent == siblings[first].row->parent)
            end++;
        bool is_long =
            shape->is_for_reading && !shape_has_limits(shape) && end - first >= READABLE_EVENTS + WORTH_CUTTING;
        uint32_t top = is_long ? READABLE_EVENTS : shape->top;
        uint32_t taken = 0;
        for (const struct sibling *child = siblings + first; child < siblings + end; child++) {
            bool fits = (!top || taken < top) && (!shape->depth || child->row->depth <= shape->depth) &&
                        100 * sum_of(child->row, QUANTITY_TIME) >= least;
            bool is_hidden = shape->heeds_visibility && !is_tree && child->row->label.is_hidden;
            shown[child->index] = !is_hidden && (fits || (!is_tree && child->row->depth == 1));
            taken += fits && !is_hidden;
        }
    }
    free(siblings);
}

/* The root has a call for each thread. A row that has a mark stays, and so does each stage. */
static void hide_tiny_rows(const struct rows *rows, bool is_tree, bool *shown) {
    const struct row *all = rows->list.items;
    long double least =
        TINY_SHARE * sum_of(all, QUANTITY_TIME) / (long double)later((uint64_t)sum_of(all, QUANTITY_CALLS), 1);
    bool *stays = must_allocate(rows->list.count, sizeof *stays);
    for (size_t i = rows->list.count; i-- > 1;) {
        stays[i] |= sum_of(&all[i], QUANTITY_TIME) >= least || sum_of(&all[i], QUANTITY_UNFINISHED) > 0 ||
                    sum_of(&all[i], QUANTITY_THROTTLED) > 0 || (!is_tree && all[i].depth == 1);
        stays[all[i].parent] |= stays[i];
        shown[i] &= stays[i];
    }
    free(stays);
}

struct choice rows_choose(const struct rows *rows, const struct shape *shape, bool is_tree) {
    size_t count = rows->list.count;
    if (count == 0 || !shape_may_cut(shape))
        return (struct choice){0};
    struct choice choice = {memset(must_allocate(count, sizeof(bool)), true, count),
                            must_allocate(count, sizeof(uint32_t))};
    if (is_tree && !shape_has_limits(shape) && shape->is_for_reading) {
        choose_readable_paths(rows, shape->sort, choice.shown);
        hide_small_functions(rows, shape->sort, choice.shown);
    } else {
        choose_children(rows, shape, is_tree, choice.shown);
    }
    if (shape->hides_tiny)
        hide_tiny_rows(rows, is_tree, choice.shown);
    bool hides = false;
    for (size_t i = 1; i < count; i++) {
        const struct row *row = &rows->list.items[i];
        choice.shown[i] = choice.shown[row->parent] && (choice.shown[i] || row_is_other(row));
        choice.hidden_children[row->parent] += !choice.shown[i];
        hides |= !choice.shown[i];
    }
    if (hides)
        return choice;
    free(choice.shown);
    free(choice.hidden_children);
    return (struct choice){0};
}

void rank_rows_cut(struct rank_rows *own, const struct rows *all, const struct choice *choice, bool holds_children) {
    if (!choice->shown)
        return;
    struct rank_rows cut = {.extras = own->extras};
    uint32_t *merged = must_allocate(own->list.count, sizeof *merged);
    uint32_t *kept = must_allocate(own->list.count, sizeof *kept);
    for (size_t i = 0; i < own->list.count; i++) {
        const struct rank_row *row = &own->list.items[i];
        uint32_t parent = i == 0 ? NONE : merged[row->parent];
        merged[i] = map_get(&all->by_key, pair_key(parent, row->key));
        if (choice->shown[merged[i]]) {
            kept[i] = rank_rows_find(&cut, i == 0 ? NONE : kept[row->parent], row->key, row->name, row->kind);
            rank_row_add(own->extras, &cut.list.items[kept[i]], row);
            rank_row_copy_settings(own->extras, &cut.list.items[kept[i]], row);
        } else if (choice->shown[parent]) {
            uint32_t index = rank_rows_find(&cut, kept[row->parent], OTHER_KEY, OTHER_NAME, REGION_EVENT);
            struct rank_row *other = &cut.list.items[index];
            rank_row_add(own->extras, other, row);
            other->hidden_count = choice->hidden_children[parent];
            /* It has no children, so all its time is its own. */
            if (holds_children)
                sums_add_whole(other->sums, QUANTITY_SELF,
                               rank_row_value(row, QUANTITY_TIME).whole - rank_row_value(row, QUANTITY_SELF).whole);
        }
    }
    free(merged);
    free(kept);
    rank_rows_free(own);
    *own = cut;
}

/* Gives each row's place in reading order. Parents come before their children in the list, so no recursion is needed,
 * however deep the tree is. */
static uint32_t *reading_order(const struct rows *rows, enum sort_key sort, bool is_tree) {
    size_t count = rows->list.count;
    struct sibling *siblings = weigh_siblings(rows, sort);
    uint32_t *below = must_allocate(count, sizeof *below);
    uint32_t *places = must_allocate(count, sizeof *places);
    for (uint32_t i = (uint32_t)count - 1; i > 0; i--) {
        const struct row *row = &rows->list.items[i];
        siblings[i - 1].by_name = sort == SORT_NAME;
        if (sort == SORT_RANK || (sort == SORT_TIME && !is_tree && row->parent == 0))
            siblings[i - 1].weight = -(long double)(sort == SORT_RANK ? row_statistic(row, QUANTITY_TIME).max_rank : i);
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

void rows_finish(struct rows *rows, uint32_t rank_count, enum sort_key sort, bool is_tree) {
    map_free(&rows->by_key);
    if (rows->list.count == 0)
        return;
    rows_count_ranks(rows, rank_count);
    uint32_t *places = reading_order(rows, sort, is_tree);
    struct row *ordered = must_allocate(rows->list.count, sizeof *ordered);
    for (size_t i = 0; i < rows->list.count; i++) {
        struct row *row = &ordered[places[i]];
        *row = rows->list.items[i];
        row->parent = row->parent == NONE ? NONE : places[row->parent];
    }
    free(rows->list.items);
    rows->list.items = ordered;
    rows->list.capacity = rows->list.count;
    free(places);
}

/* Goes depth first, and keeps the innermost open node of each key. */
uint32_t *find_ancestors(size_t count, const uint32_t *parents, const uint32_t *has, const uint32_t *wants) {
    struct node {
        uint32_t next_child, sibling; /* 0 for none, which is nobody's child */
        uint32_t covered;             /* the innermost of its key before it was opened */
    } *nodes = must_allocate(count, sizeof *nodes);
    for (uint32_t i = 0; i < count; i++) {
        if (parents[i] == NONE)
            continue;
        nodes[i].sibling = nodes[parents[i]].next_child;
        nodes[parents[i]].next_child = i;
    }
    uint32_t *found = must_allocate(count, sizeof *found);
    struct map innermost = {0};
    for (uint32_t root = 0; root < count; root++) {
        for (uint32_t at = parents[root] == NONE ? root : NONE; at != NONE;) {
            found[at] = wants[at] == NONE ? NONE : map_get(&innermost, wants[at]);
            nodes[at].covered = map_get(&innermost, has[at]);
            must_succeed(map_put(&innermost, has[at], at));
            for (; at != NONE && !nodes[at].next_child; at = parents[at]) {
                if (nodes[at].covered == NONE)
                    map_take(&innermost, has[at]);
                else
                    map_probe(&innermost, has[at])->value = nodes[at].covered;
            }
            if (at != NONE) {
                uint32_t child = nodes[at].next_child;
                nodes[at].next_child = nodes[child].sibling;
                at = child;
            }
        }
    }
    map_free(&innermost);
    free(nodes);
    return found;
}
