/* A node's own part of each metric is what its children leave of its total. */
#include "analyzer/result/call_tree.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

const struct metric_facts metrics[METRIC_COUNT] = {
#define X(name, key, title, unit, quantity) {key, title, unit, QUANTITY_##quantity},
    METRICS(X)
#undef X
};

static struct call_tree new_tree(size_t count, uint32_t rank_count) {
    return (struct call_tree){must_allocate(count, sizeof(struct call_node)), count, rank_count};
}

static void set_figures(struct call_node *node, const struct result *result, const union amount *values) {
    node->calls = (double)values[QUANTITY_CALLS].whole;
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        enum quantity quantity = metrics[metric].quantity;
        if (quantity != QUANTITY_COUNT)
            node->total[metric] = result_value(result, values[quantity], quantities[quantity].unit) *
                                  (quantities[quantity].unit == UNIT_TICKS ? 1e9 : 1);
    }
}

static struct call_tree finish(struct call_tree tree) {
    for (size_t i = tree.count; i-- > 0;) {
        struct call_node *node = &tree.nodes[i];
        for (int metric = 0; metric < METRIC_COUNT; metric++) {
            node->self[metric] = fmax(node->self[metric] + node->total[metric], 0);
            if (i > 0)
                tree.nodes[node->parent].self[metric] -= node->total[metric];
        }
    }
    for (size_t i = 1; i < tree.count; i++) {
        uint32_t above = tree.nodes[i].parent;
        while (above > 0 && tree.nodes[above].key != tree.nodes[i].key)
            above = tree.nodes[above].parent;
        tree.nodes[i].recursion = above > 0 ? tree.nodes[above].recursion + 1 : 0;
    }
    return tree;
}

struct call_tree call_tree_of_result(const struct result *result, uint32_t place) {
    const struct rows *rows = &result->threads.tree;
    struct call_tree tree = new_tree(rows->list.count, place == NONE ? result->rank_count : 1);
    for (size_t i = 0; i < tree.count; i++) {
        const struct row *row = &rows->list.items[i];
        union amount values[QUANTITY_COUNT] = {0};
        for (int q = 0; q < QUANTITY_COUNT; q++)
            if (place == NONE || row_statistic(row, q).per_rank)
                values[q] = place == NONE ? row_statistic(row, q).sum : row_statistic(row, q).per_rank[place];
        tree.nodes[i] = (struct call_node){row->parent, row->key, row->name, .kind = row->kind};
        set_figures(&tree.nodes[i], result, values);
    }
    return finish(tree);
}

struct call_tree call_tree_of_rank(const struct result *result, const struct rank_rows *rows) {
    struct call_tree tree = new_tree(rows->list.count, 1);
    for (size_t i = 0; i < tree.count; i++) {
        const struct rank_row *row = &rows->list.items[i];
        tree.nodes[i] = (struct call_node){row->parent, row->key, row->name, .kind = row->kind};
        set_figures(&tree.nodes[i], result, row->values);
    }
    return finish(tree);
}

struct call_tree call_tree_of_samples(const struct samples *samples, const struct sample_table *table,
                                      uint32_t rank_count) {
    struct call_tree tree = new_tree(table->rows.count, rank_count);
    for (size_t i = 0; i < tree.count; i++) {
        const struct sample_row *row = &table->rows.items[i];
        tree.nodes[i] = (struct call_node){
            row->parent, row->function,
            row->function == NONE ? "Total" : samples->definitions->functions.items[row->function].name, REGION_EVENT,
            .total[METRIC_SAMPLES] = (double)row->inclusive.samples};
    }
    return finish(tree);
}

uint32_t *call_tree_path(const struct call_tree *tree, uint32_t node, size_t *length) {
    *length = 0;
    for (uint32_t at = node; at > 0; at = tree->nodes[at].parent)
        ++*length;
    uint32_t *path = must_allocate(*length, sizeof *path);
    for (size_t depth = *length; depth-- > 0; node = tree->nodes[node].parent)
        path[depth] = node;
    return path;
}
