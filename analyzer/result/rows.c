/* Merges the ranks' rows. */
#include "analyzer/result/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

bool name_is(const char *name, const char *wanted) {
    name += strspn(name, WHITE_SPACE);
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && !name[length + strspn(name + length, WHITE_SPACE)];
}

bool name_adds_file_to(const char *name, const char *wanted) {
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && strncmp(name + length, " (", 2) == 0 && name[strlen(name) - 1] == ')';
}

uint32_t rank_rows_find(struct rank_rows *rows, uint32_t parent, uint32_t key, const char *name,
                        enum region_kind kind) {
    uint32_t index = map_get(&rows->by_key, pair_key(parent, key));
    if (index == NONE) {
        index = (uint32_t)rows->list.count;
        must_succeed(map_put(&rows->by_key, pair_key(parent, key), index));
        *MUST_ADD(&rows->list) = (struct rank_row){
            .parent = parent, .key = key, .name = name, .kind = kind, .extras = extras_new_values(rows->extras)};
    }
    return index;
}

void rank_row_add(const struct extras *extras, struct rank_row *sum, const struct rank_row *more) {
    extras_fold(extras, EXTRA_SUM, sum->extras, more->extras);
    extras_fold(extras, EXTRA_MAX, sum->extras, more->extras);
    for (int q = 0; q < QUANTITY_COUNT; q++) {
        amount_add(&sum->values[q], more->values[q], quantities[q].unit);
        amount_add(&sum->in_stage[q], more->in_stage[q], quantities[q].unit);
    }
    sum->instance_ticks += more->instance_ticks;
    sum->noise_squared_ticks += more->noise_squared_ticks;
    spread_merge(&sum->spread, &more->spread);
}

void rank_rows_free(struct rank_rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++) {
        free(rows->list.items[i].spread.bins);
        free(rows->list.items[i].extras);
    }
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
            rows->extra_count = own->extras->list.count;
            uint32_t depth = parent == NONE ? 0 : rows->list.items[parent].depth + 1;
            *MUST_ADD(&rows->list) = (struct row){.parent = parent,
                                                  .depth = depth,
                                                  .key = from->key,
                                                  .hidden_count = from->hidden_count,
                                                  .name = must_copy(from->name),
                                                  .kind = from->kind,
                                                  .extras = must_allocate(rows->extra_count, sizeof(struct statistic))};
        }
        struct row *row = &rows->list.items[merged[i]];
        row->instance_ticks += from->instance_ticks;
        row->noise_squared_ticks += from->noise_squared_ticks;
        spread_merge(&row->spread, &from->spread);
        for (int q = 0; q < QUANTITY_COUNT; q++) {
            statistic_add(&row->statistics[q], quantities[q].unit, rank, from->values[q], rank_count);
            amount_add(&row->in_stage[q], from->in_stage[q], quantities[q].unit);
        }
        for (size_t k = 0; k < rows->extra_count; k++)
            if (!isnan(from->extras[k]))
                statistic_add(&row->extras[k], UNIT_REAL, rank, (union amount){.real = from->extras[k]}, rank_count);
    }
    free(merged);
}

void rows_free(struct rows *rows) {
    for (size_t i = 0; i < rows->list.count; i++) {
        free(rows->list.items[i].name);
        free(rows->list.items[i].spread.bins);
        for (int q = 0; q < QUANTITY_COUNT; q++)
            free(rows->list.items[i].statistics[q].per_rank);
        for (size_t k = 0; k < rows->extra_count; k++)
            free(rows->list.items[i].extras[k].per_rank);
        free(rows->list.items[i].extras);
    }
    free(rows->list.items);
    map_free(&rows->by_key);
    *rows = (struct rows){0};
}
