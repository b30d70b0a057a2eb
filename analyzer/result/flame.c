/* The frames of a flame graph, and their values for all ranks and for single ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/pictures.h"
#include "formats/base/must.h"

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
