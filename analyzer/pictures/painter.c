/* The table's rows, the single ranks, the heat map and the matrix. */
#include "analyzer/pictures/painter.h"

#include <math.h>
#include <stdlib.h>

#include "formats/base/must.h"

/* Samples come later, and their frames must fit for as many ranks. */
enum { MOST_SINGLES = 1024, MOST_SAMPLED_SINGLES = 128 };

static void choose_rows(struct painter *self) {
    const struct rows *table = &self->result->threads.table;
    struct pictures *pictures = self->pictures;
    double *weights = must_allocate(table->list.count, sizeof *weights);
    for (uint32_t i = 0; i < table->list.count; i++) {
        const struct row *row = &table->list.items[i];
        must_succeed(map_put(&self->table_rows, pair_key(row->parent, row->key), i));
        /* The whole run is no row of the heat map, nor is a stage that would only repeat it. */
        bool is_all = row->depth < 2 && row_sum(row, QUANTITY_TIME) == row_sum(&table->list.items[0], QUANTITY_TIME);
        weights[i] = is_all ? 0 : (double)row_statistic(row, QUANTITY_TIME).max.whole;
    }
    size_t with_time = 0;
    for (size_t i = 0; i < table->list.count; i++)
        with_time += weights[i] > 0;
    pictures->heat.rows =
        choose_largest(weights, table->list.count, earlier(with_time, MOST_HEAT_ROWS), &pictures->heat.row_count);
    for (uint32_t i = 0; i < pictures->heat.row_count; i++)
        must_succeed(map_put(&self->heat_rows, pictures->heat.rows[i], i));
    /* An event may outlast its stage, which must be shown with it. */
    for (size_t i = table->list.count; i-- > 0;) {
        const struct row *row = &table->list.items[i];
        weights[i] = fmax(weights[i], (double)row_statistic(row, QUANTITY_TIME).max.whole);
        if (i > 0)
            weights[row->parent] = fmax(weights[row->parent], weights[i]);
    }
    pictures->table_rows = choose_largest(weights, table->list.count, MOST_TABLE_ROWS, &pictures->table_row_count);
    free(weights);
}

/* Those that cause waiting come first, then the slowest in each large event, and then others at even distances. */
static void choose_singles(struct painter *self) {
    const struct result *result = self->result;
    const struct flame *flame = &self->pictures->flame;
    size_t most = earlier(MOST_FLAME_VALUES / later(flame->values.count, 1),
                          result->has_samples ? MOST_SAMPLED_SINGLES : MOST_SINGLES);
    double *weights = must_allocate(result->rank_count, sizeof *weights);
    double *costs = must_allocate(result->trace_rank_count, sizeof *costs);
    const struct entries *causes = &result->explanation->causes;
    for (size_t i = 0; i < causes->list.count; i++)
        costs[causes->list.items[i].rank] += causes->list.items[i].ticks;
    size_t count = 0;
    uint32_t *culprits = choose_largest(costs, result->trace_rank_count, most / 4, &count);
    for (size_t i = 0; i < most; i++)
        weights[i * result->rank_count / most] = 1;
    for (size_t i = 0; i < earlier(self->pictures->heat.row_count, most / 4); i++)
        weights[row_statistic(&result->threads.table.list.items[self->pictures->heat.rows[i]], QUANTITY_TIME)
                    .max_rank] = 2;
    for (size_t i = 0, place = 0; i < count; i++) {
        while (place + 1 < result->rank_count && result->rank_numbers[place] < culprits[i])
            place++;
        if (result->rank_numbers[place] == culprits[i] && costs[culprits[i]] > 0)
            weights[place] = 3;
    }
    self->pictures->single_places.items =
        choose_largest(weights, result->rank_count, most, &self->pictures->single_places.count);
    free(culprits);
    free(costs);
    free(weights);
}

static void fill_matrix(struct matrix *matrix, const struct result *result) {
    const struct sent_messages *sent = &result->explanation->messages;
    matrix->band_ranks = band_size(result_peer_count(result), MOST_MATRIX_BANDS);
    matrix->band_count = sent->flows.count ? band_count(result_peer_count(result), matrix->band_ranks) : 0;
    matrix->cells = must_allocate((size_t)matrix->band_count * matrix->band_count, sizeof *matrix->cells);
    for (size_t i = 0; i < sent->flows.count; i++) {
        const struct flow *flow = &sent->flows.items[i];
        struct volume *cell =
            &matrix->cells[flow->from / matrix->band_ranks * matrix->band_count + flow->to / matrix->band_ranks];
        cell->messages += flow->volume.messages;
        cell->bytes += flow->volume.bytes;
    }
}

struct painter painter_begin(const struct result *result, struct pictures *pictures) {
    struct painter self = {.result = result, .pictures = pictures};
    struct call_tree tree = call_tree_of_result(result, NONE);
    flame_init(&pictures->flame, &tree, METRIC_TIME, METRIC_SAMPLES - METRIC_TIME, MOST_FRAMES);
    if (result->has_functions) {
        struct call_tree measured = call_tree_without_functions(&tree);
        flame_init(&pictures->measured, &measured, METRIC_TIME, 1, MOST_FRAMES);
        free(measured.nodes);
    }
    free(tree.nodes);
    choose_rows(&self);
    choose_singles(&self);
    fill_matrix(&pictures->matrix, result);
    struct heat_map *heat = &pictures->heat;
    heat->band_ranks = band_size(result->rank_count, MOST_HEAT_BANDS);
    heat->band_count = band_count(result->rank_count, heat->band_ranks);
    heat->ticks = must_allocate(HEAT_PART_COUNT * heat->row_count * heat->band_count, sizeof *heat->ticks);
    return self;
}

static void add_heat(struct painter *self, uint32_t place, const struct rank_rows *table) {
    static const enum quantity parts[HEAT_PART_COUNT] = {QUANTITY_TIME, QUANTITY_SELF, QUANTITY_SYNC, QUANTITY_IO};
    struct heat_map *heat = &self->pictures->heat;
    uint32_t *merged = must_allocate(table->list.count, sizeof *merged);
    for (size_t i = 0; i < table->list.count; i++) {
        const struct rank_row *row = &table->list.items[i];
        merged[i] = map_get(&self->table_rows, pair_key(i == 0 ? NONE : merged[row->parent], row->key));
        uint32_t line = map_get(&self->heat_rows, merged[i]);
        for (size_t part = 0; line != NONE && part < HEAT_PART_COUNT; part++) {
            uint64_t *most =
                &heat->ticks[(part * heat->row_count + line) * heat->band_count + place / heat->band_ranks];
            *most = later(*most, (uint64_t)rank_row_value(row, parts[part]).whole);
        }
    }
    free(merged);
}

void painter_add_rank(struct painter *self, uint32_t place, const struct rank_rows *tree,
                      const struct rank_rows *table) {
    add_heat(self, place, table);
    if (self->next_single == self->pictures->single_places.count ||
        self->pictures->single_places.items[self->next_single] != place)
        return;
    struct call_tree own = call_tree_of_rank(self->result, tree);
    flame_add_rank(&self->pictures->flame, &own);
    free(own.nodes);
    self->next_single++;
}

void painter_free(struct painter *self) {
    map_free(&self->table_rows);
    map_free(&self->heat_rows);
}
