/* The rules of docs/metrics.md for which row gets what. */
#include "analyzer/passes/profile.h"

#include <stdlib.h>

#include "formats/base/must.h"

struct figures {
    union amount of[QUANTITY_COUNT];
};

struct summation {
    const struct vocabulary *vocabulary;
    const struct context *contexts;
    size_t count;
    struct figures *inclusive;
    bool *visited;
};

/* The inclusive quantities, for the time in which this was the current context. */
static struct figures own_figures(const struct context *context) {
    static const enum quantity busy[] = {[ACTIVITY_COMPUTE] = QUANTITY_COMPUTE,
                                         [ACTIVITY_COMM] = QUANTITY_COMM,
                                         [ACTIVITY_MPI_OTHER] = QUANTITY_MPI_OTHER};
    struct figures own = {0};
    own.of[QUANTITY_TIME].whole = context->self_ticks;
    own.of[QUANTITY_FLOPS].real = context->flops;
    own.of[QUANTITY_SENDS].whole = context->sends;
    own.of[QUANTITY_RECVS].whole = context->recvs;
    own.of[QUANTITY_BYTES_SENT].whole = context->bytes_sent;
    own.of[QUANTITY_BYTES_RECEIVED].whole = context->bytes_received;
    own.of[QUANTITY_COLLECTIVES].whole = context->collectives;
    own.of[QUANTITY_REDUCTIONS].whole = context->reductions;
    own.of[QUANTITY_SYNC].whole = context->sync_ticks;
    own.of[busy[context->activity]].whole = context->self_ticks - context->sync_ticks;
    return own;
}

static void add_inclusive(union amount sums[QUANTITY_COUNT], const struct figures *more) {
    for (int q = 0; q < QUANTITY_COUNT; q++)
        if (quantities[q].inclusive)
            amount_add(&sums[q], more->of[q], quantities[q].unit);
}

static void add_instances(struct rank_row *row, const struct context *context, const struct moments *moments) {
    row->values[QUANTITY_CALLS].whole += context->calls;
    row->values[QUANTITY_UNFINISHED].whole += context->unfinished;
    row->values[QUANTITY_TIME2].whole += moments->squared_ticks;
    row->values[QUANTITY_FLOPS2].real += moments->squared_flops;
    row->instance_ticks += moments->ticks;
}

/* An instance that outlives its parent passes through contexts in which it may do nothing at all. */
static void sum_subtrees(struct summation *self) {
    for (size_t i = self->count; i-- > 0;) {
        const struct context *context = &self->contexts[i];
        struct figures own = own_figures(context);
        add_inclusive(self->inclusive[i].of, &own);
        self->visited[i] |= context->calls > 0;
        for (int q = 0; q < QUANTITY_COUNT; q++)
            self->visited[i] |= quantities[q].unit == UNIT_REAL ? own.of[q].real != 0 : own.of[q].whole != 0;
        if (context->parent != NONE) {
            add_inclusive(self->inclusive[context->parent].of, &self->inclusive[i]);
            self->visited[context->parent] |= self->visited[i];
        }
    }
}

static uint32_t region_row(const struct summation *self, struct rank_rows *rows, uint32_t parent, uint32_t region) {
    const struct region *defined = &self->vocabulary->definitions->regions.items[region];
    return rank_rows_find(rows, parent, self->vocabulary->regions[region].event, defined->name, defined->kind);
}

static uint32_t stage_row(const struct summation *self, struct rank_rows *table, uint32_t stage) {
    return rank_rows_find(table, 0, stage, self->vocabulary->stages.list.items[stage].bytes, REGION_STAGE);
}

static void fill_tree(const struct summation *self, struct rank_rows *tree) {
    uint32_t *rows = must_allocate(self->count, sizeof *rows);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        if (!self->visited[i])
            continue;
        rows[i] = context->parent == NONE ? 0 : region_row(self, tree, rows[context->parent], context->region);
        struct rank_row *row = &tree->list.items[rows[i]];
        add_inclusive(row->values, &self->inclusive[i]);
        add_instances(row, context, &context->whole);
        row->values[QUANTITY_SELF].whole += context->self_ticks;
    }
    free(rows);
}

static void fill_table(const struct summation *self, struct rank_rows *table) {
    uint32_t *rows = must_allocate(self->count, sizeof *rows);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        if (!self->visited[i])
            continue;
        struct figures own = own_figures(context);
        uint32_t current = stage_row(self, table, context->current_stage);
        add_inclusive(table->list.items[current].values, &own);

        bool is_event = context->parent != NONE && self->vocabulary->regions[context->region].stage == NONE;
        rows[i] = is_event ? region_row(self, table, stage_row(self, table, context->stage), context->region) : current;
        struct rank_row *row = &table->list.items[rows[i]];
        row->values[QUANTITY_SELF].whole += context->self_ticks;
        if (context->outermost) {
            add_inclusive(row->values, &self->inclusive[i]);
            add_instances(row, context, &context->whole);
        } else if (!is_event && context->parent != NONE) {
            add_instances(row, context, &context->exclusive);
        }
        for (uint32_t at = context->outermost ? (uint32_t)i : context->outer; at != NONE; at = self->contexts[at].outer)
            if (self->contexts[at].stage == context->current_stage)
                add_inclusive(table->list.items[rows[at]].in_stage, &own);
    }
    free(rows);
}

void profile_rows(const struct vocabulary *vocabulary, const struct context *contexts, size_t count,
                  struct rank_rows *tree, struct rank_rows *table) {
    struct summation self = {vocabulary, contexts, count, must_allocate(count, sizeof *self.inclusive),
                             must_allocate(count, sizeof *self.visited)};
    sum_subtrees(&self);
    rank_rows_find(tree, NONE, 0, WHOLE_RUN_NAME, REGION_STAGE);
    fill_tree(&self, tree);
    rank_rows_find(table, NONE, 0, WHOLE_RUN_NAME, REGION_STAGE);
    table->list.items[0] = tree->list.items[0];
    stage_row(&self, table, MAIN_STAGE);
    fill_table(&self, table);
    free(self.inclusive);
    free(self.visited);
}
