/* From the stacks of samples to rows. A row takes each stack once, however often a recursion brings it there. */
#include <stdlib.h>

#include "analyzer/result/samples.h"
#include "formats/base/must.h"

/* One rank's part of a row. */
struct share {
    uint64_t self, inclusive;
    const struct tallied *latest;
};

struct adding {
    struct sample_table *table;
    const struct samples *samples;
    const struct tallied *tallied;
    VECTOR(const struct calling_context *) stack; /* the innermost first */
    VECTOR(struct share) shares;                  /* by row */
};

static uint32_t row_of(struct adding *self, uint32_t parent, const struct calling_context *frame) {
    struct sample_table *table = self->table;
    bool by_line = self->samples->query.view == SAMPLES_BY_LINE;
    uint64_t key = pair_key(by_line ? frame->line : parent, frame->function);
    uint32_t index = map_get(&table->by_key, key);
    if (index == NONE) {
        must_succeed(map_put(&table->by_key, key, index = (uint32_t)table->rows.count));
        uint32_t depth = table->rows.items[parent].depth + 1;
        *MUST_ADD(&table->rows) =
            (struct sample_row){parent, depth, frame->function, by_line ? frame->line : NONE, .is_inlined = true};
        *MUST_ADD(&self->shares) = (struct share){0};
    }
    table->rows.items[index].is_inlined &= frame->is_inlined;
    return index;
}

static void charge(struct adding *self, uint32_t index, bool as_self) {
    struct sample_row *row = &self->table->rows.items[index];
    struct share *share = &self->shares.items[index];
    const struct sample_weight *weight = &self->tallied->weight;
    if (as_self) {
        sample_weight_add(&row->self, weight);
        share->self += weight->samples;
    }
    if (share->latest != self->tallied) {
        sample_weight_add(&row->inclusive, weight);
        share->inclusive += weight->samples;
    }
    share->latest = self->tallied;
}

static void list_stack(struct adding *self) {
    const struct calling_context *contexts = self->samples->definitions->contexts.items;
    self->stack.count = 0;
    for (uint32_t at = self->tallied->context; at != NONE; at = contexts[at].parent)
        if (!self->samples->query.folds_inlined || !contexts[at].is_inlined || contexts[at].parent == NONE)
            *MUST_ADD(&self->stack) = &contexts[at];
}

/* From the outermost call of the callee, so that a recursion shows who started it. */
static void charge_callers(struct adding *self) {
    const bool *is_callee = self->samples->is_callee;
    size_t depth = self->stack.count;
    while (depth > 0 && !is_callee[self->stack.items[depth - 1]->function])
        depth--;
    for (uint32_t row = 0; depth > 0 && depth <= self->stack.count; depth++)
        charge(self, row = row_of(self, row, self->stack.items[depth - 1]), is_callee[self->stack.items[0]->function]);
}

static void charge_stack(struct adding *self) {
    enum sample_view view = self->samples->query.view;
    list_stack(self);
    charge(self, 0, true);
    if (view == SAMPLES_BY_CALLER) {
        charge_callers(self);
        return;
    }
    uint32_t row = 0;
    for (size_t depth = self->stack.count; depth-- > 0;)
        charge(self, row = row_of(self, view == SAMPLES_BY_PATH ? row : 0, self->stack.items[depth]), depth == 0);
}

void sample_table_add(struct sample_table *table, const struct samples *samples, const struct tally *tally,
                      uint32_t place, uint32_t kept_ranks) {
    if (table->rows.count == 0)
        *MUST_ADD(&table->rows) = (struct sample_row){NONE, 0, NONE, .line = NONE};
    struct adding self = {.table = table, .samples = samples};
    self.shares.items = must_allocate(table->rows.count, sizeof *self.shares.items);
    self.shares.count = self.shares.capacity = table->rows.count;
    for (size_t i = 0; i < tally->list.count; i++) {
        self.tallied = &tally->list.items[i];
        charge_stack(&self);
    }
    for (size_t i = 0; i < self.shares.count; i++) {
        struct sample_row *row = &table->rows.items[i];
        const struct share *share = &self.shares.items[i];
        if (share->inclusive == 0 && i > 0)
            continue;
        statistic_add(&row->self_samples, UNIT_NUMBER, place, (union amount){.whole = share->self}, kept_ranks);
        statistic_add(&row->inclusive_samples, UNIT_NUMBER, place, (union amount){.whole = share->inclusive},
                      kept_ranks);
    }
    free(self.stack.items);
    free(self.shares.items);
}
