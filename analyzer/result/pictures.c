/* Choosing the largest, and the release of pictures. */
#include "analyzer/result/pictures.h"

#include <stdlib.h>

#include "formats/base/must.h"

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
    steps_free(&pictures->steps);
    for (size_t i = 0; i < timeline->lanes.count; i++)
        free(timeline->lanes.items[i].runs.items);
    void *all[] = {pictures->table_rows,   pictures->single_places.items, pictures->heat.rows,
                   pictures->heat.ticks,   pictures->matrix.cells,        timeline->lanes.items,
                   timeline->arrows.items, timeline->stints.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}
