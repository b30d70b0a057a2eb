/* Call trees of events and of samples, and the flame graphs that are cut from them. */
#include "analyzer/result/pictures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    uint32_t *parents = must_allocate(tree.count, sizeof *parents);
    uint32_t *keys = must_allocate(tree.count, sizeof *keys);
    for (size_t i = 0; i < tree.count; i++) {
        parents[i] = tree.nodes[i].parent;
        keys[i] = i > 0 ? tree.nodes[i].key : NONE;
    }
    uint32_t *alike = find_ancestors(tree.count, parents, keys, keys);
    for (size_t i = 0; i < tree.count; i++)
        tree.nodes[i].recursion = alike[i] == NONE ? 0 : tree.nodes[alike[i]].recursion + 1;
    free(parents);
    free(keys);
    free(alike);
    return tree;
}

struct call_tree call_tree_of_result(const struct result *result, uint32_t place) {
    const struct rows *rows = &result->threads.tree;
    struct call_tree tree = new_tree(rows->list.count, place == NONE ? result->rank_count : 1);
    for (size_t i = 0; i < tree.count; i++) {
        const struct row *row = &rows->list.items[i];
        union amount values[QUANTITY_COUNT] = {0};
        for (int q = 0; q < QUANTITY_COUNT; q++) {
            const union amount *per_rank = place == NONE ? NULL : row_statistic(row, q).per_rank;
            if (place == NONE || per_rank)
                values[q] = per_rank ? per_rank[place] : sums_get(row->sums, q);
        }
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
        union amount values[QUANTITY_COUNT];
        for (int q = 0; q < QUANTITY_COUNT; q++)
            values[q] = rank_row_value(row, q);
        set_figures(&tree.nodes[i], result, values);
    }
    return finish(tree);
}

struct call_tree call_tree_without_functions(const struct call_tree *tree) {
    struct call_tree plain = new_tree(tree->count, tree->rank_count);
    uint32_t *places = must_allocate(tree->count, sizeof *places);
    struct map by_key = {0};
    plain.count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct call_node *node = &tree->nodes[i];
        uint32_t parent = places[i] = i == 0 ? NONE : places[node->parent];
        if (node->kind == REGION_FUNCTION)
            continue;
        if ((places[i] = map_get(&by_key, pair_key(parent, node->key))) == NONE) {
            must_succeed(map_put(&by_key, pair_key(parent, node->key), places[i] = (uint32_t)plain.count));
            plain.nodes[plain.count++] = (struct call_node){parent, node->key, node->name, .kind = node->kind};
        }
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            plain.nodes[places[i]].total[metric] += node->total[metric];
    }
    map_free(&by_key);
    free(places);
    return plain;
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

static int compare_indexes(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_by_weight(const void *left, const void *right, void *shared) {
    const double *weights = shared;
    int order = COMPARE(weights[*(const uint32_t *)right], weights[*(const uint32_t *)left]);
    return order ? order : compare_indexes(left, right);
}

uint32_t *choose_largest(const double *weights, size_t count, size_t most, size_t *chosen_count) {
    uint32_t *indexes = must_allocate(count, sizeof *indexes);
    for (uint32_t i = 0; i < count; i++)
        indexes[i] = i;
    qsort_r(indexes, count, sizeof *indexes, compare_by_weight, (void *)weights);
    *chosen_count = earlier(count, most);
    sort_items(indexes, *chosen_count, sizeof *indexes, compare_indexes);
    return indexes;
}

static void flame_free(struct flame *flame) {
    for (size_t i = 0; i < flame->events.count; i++)
        free(flame->events.items[i].name);
    free(flame->events.items);
    free(flame->frames.items);
    free(flame->values.items);
    map_free(&flame->frame_by_key);
    map_free(&flame->event_by_key);
}

void pictures_free(struct pictures *pictures) {
    struct timeline *timeline = &pictures->timeline;
    flame_free(&pictures->flame);
    flame_free(&pictures->sampled);
    flame_free(&pictures->measured);
    steps_free(&pictures->steps);
    for (size_t i = 0; i < timeline->lanes.count; i++)
        free(timeline->lanes.items[i].runs.items);
    void *all[] = {pictures->table_rows,   pictures->single_places.items, pictures->heat.rows,
                   pictures->heat.ticks,   pictures->matrix.cells,        timeline->lanes.items,
                   timeline->arrows.items, timeline->critical_spans.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

/* No node weighs more than its parent, so a frame's callers are always kept with it. */
static double *weigh(const struct flame *flame, const struct call_tree *tree) {
    double *weights = must_allocate(tree->count, sizeof *weights);
    for (size_t i = 0; i < tree->count; i++) {
        for (size_t metric = flame->first_metric; metric < flame->first_metric + flame->metric_count; metric++)
            if (tree->nodes[0].total[metric] > 0)
                weights[i] = fmax(weights[i], tree->nodes[i].total[metric] / tree->nodes[0].total[metric]);
        weights[i] = i == 0 ? 1 : fmin(weights[i], weights[tree->nodes[i].parent]);
    }
    return weights;
}

static uint32_t event_of(const struct flame *flame, const struct call_node *node) {
    return node->parent == NONE ? 0 : map_get(&flame->event_by_key, node->key);
}

static void add_frame(struct flame *flame, const struct call_node *node, uint32_t parent) {
    if (node->parent == NONE || event_of(flame, node) == NONE) {
        must_succeed(node->parent == NONE || map_put(&flame->event_by_key, node->key, (uint32_t)flame->events.count));
        *MUST_ADD(&flame->events) = (struct flame_event){must_copy(node->name), node->kind, 0};
    }
    must_succeed(map_put(&flame->frame_by_key, pair_key(parent, node->key), (uint32_t)flame->frames.count));
    *MUST_ADD(&flame->frames) = (struct flame_frame){parent, event_of(flame, node), false};
}

void flame_init(struct flame *flame, const struct call_tree *tree, enum metric first_metric, size_t metric_count,
                size_t most_frames) {
    *flame = (struct flame){.first_metric = first_metric, .metric_count = metric_count};
    double *weights = weigh(flame, tree);
    size_t count = 0;
    uint32_t *chosen = choose_largest(weights, tree->count, most_frames, &count);
    uint32_t *frames = must_allocate(tree->count, sizeof *frames);
    for (size_t i = 0; i < tree->count; i++) {
        const struct call_node *node = &tree->nodes[i];
        uint32_t parent = i == 0 ? NONE : frames[node->parent];
        frames[i] =
            flame->frames.count < count && chosen[flame->frames.count] == i ? (uint32_t)flame->frames.count : NONE;
        if (frames[i] != NONE)
            add_frame(flame, node, parent);
        else if (parent < flame->frames.count)
            flame->frames.items[parent].has_hidden = true;
    }
    for (size_t i = 0; i < tree->count; i++)
        if (event_of(flame, &tree->nodes[i]) < flame->events.count)
            flame->events.items[event_of(flame, &tree->nodes[i])].path_count++;
    flame->hidden_count = tree->count - count;
    free(weights);
    free(chosen);
    free(frames);
    flame_add_rank(flame, tree);
}

void flame_add_rank(struct flame *flame, const struct call_tree *tree) {
    size_t stride = flame->frames.count + flame->events.count;
    size_t count = flame->metric_count * stride;
    if (count == 0)
        return;
    must_succeed(VECTOR_RESERVE(&flame->values, count));
    double *values = memset(flame->values.items + flame->values.count, 0, count * sizeof *values);
    flame->values.count += count;
    uint32_t *frames = must_allocate(tree->count, sizeof *frames);
    for (size_t i = 0; i < tree->count; i++) {
        const struct call_node *node = &tree->nodes[i];
        uint32_t event = node->recursion == 0 ? event_of(flame, node) : NONE;
        frames[i] = i == 0 ? 0
                    : frames[node->parent] == NONE
                        ? NONE
                        : map_get(&flame->frame_by_key, pair_key(frames[node->parent], node->key));
        for (size_t k = 0; k < flame->metric_count; k++) {
            if (frames[i] != NONE)
                values[k * stride + frames[i]] = node->total[flame->first_metric + k];
            if (event != NONE)
                values[k * stride + flame->frames.count + event] += node->total[flame->first_metric + k];
        }
    }
    free(frames);
}
