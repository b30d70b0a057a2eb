/* The rules of docs/metrics.md for which row gets what. */
#include "analyzer/passes/profile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

#define NO_CALLER_KEY (OTHER_KEY - 1)

struct figures {
    union amount of[QUANTITY_COUNT];
};

struct summation {
    const struct vocabulary *vocabulary;
    const struct context *contexts;
    size_t count;
    struct focus focus;
    struct figures *inclusive;
    bool *visited;
    double *inclusive_extras; /* all of them for each context, of which the sums are used */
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
    own.of[QUANTITY_COLLECTIVE_BYTES].whole = context->collective_bytes;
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

static double *inclusive_extras_of(const struct summation *self, size_t index) {
    return &self->inclusive_extras[index * self->vocabulary->extras->list.count];
}

static void add_own(const struct summation *self, struct rank_row *row, size_t index) {
    struct figures own = own_figures(&self->contexts[index]);
    add_inclusive(row->values, &own);
    extras_fold(self->vocabulary->extras, EXTRA_SUM, row->extras, self->contexts[index].extras);
}

static void add_subtree(const struct summation *self, struct rank_row *row, size_t index) {
    add_inclusive(row->values, &self->inclusive[index]);
    extras_fold(self->vocabulary->extras, EXTRA_SUM, row->extras, inclusive_extras_of(self, index));
}

static void add_maxima(const struct summation *self, struct rank_row *row, size_t index) {
    const struct context *context = &self->contexts[index];
    extras_fold(self->vocabulary->extras, EXTRA_MAX, row->extras, context->extras);
    row->extras[RECURSION_EXTRA] = fmax(row->extras[RECURSION_EXTRA], context->recursion);
}

static void add_instances(struct rank_row *row, const struct context *context, const struct moments *moments) {
    row->values[QUANTITY_CALLS].whole += context->calls;
    row->values[QUANTITY_UNFINISHED].whole += context->unfinished;
    row->values[QUANTITY_THROTTLED].whole += context->throttled;
    row->values[QUANTITY_TIME2].whole += moments->squared_ticks;
    row->values[QUANTITY_FLOPS2].real += moments->squared_flops;
    row->instance_ticks += moments->ticks;
    row->noise_squared_ticks +=
        spread_has_several_threads(&moments->spread)
            ? NAN
            : (double)squared_deviations(context->calls - context->throttled, moments->ticks, moments->squared_ticks);
    spread_merge(&row->spread, &moments->spread);
}

static bool is_in(const struct context *context, uint32_t stage) {
    return stage == NONE || context->current_stage == stage;
}

/* Sums what lies in that stage, or in all. An instance that outlives its parent passes through contexts in which it may
 * do nothing at all. */
static void sum_subtrees(struct summation *self, uint32_t stage) {
    memset(self->inclusive, 0, self->count * sizeof *self->inclusive);
    memset(self->visited, 0, self->count * sizeof *self->visited);
    const struct extras *extras = self->vocabulary->extras;
    memset(self->inclusive_extras, 0, self->count * extras->list.count * sizeof(double));
    for (size_t i = self->count; i-- > 0;) {
        const struct context *context = &self->contexts[i];
        struct figures own = is_in(context, stage) ? own_figures(context) : (struct figures){0};
        add_inclusive(self->inclusive[i].of, &own);
        extras_fold(extras, EXTRA_SUM, inclusive_extras_of(self, i), is_in(context, stage) ? context->extras : NULL);
        self->visited[i] |= (context->calls > 0 || context->extras) && is_in(context, stage);
        for (int q = 0; q < QUANTITY_COUNT; q++)
            self->visited[i] |= quantities[q].unit == UNIT_REAL ? own.of[q].real != 0 : own.of[q].whole != 0;
        if (context->parent != NONE) {
            add_inclusive(self->inclusive[context->parent].of, &self->inclusive[i]);
            extras_fold(extras, EXTRA_SUM, inclusive_extras_of(self, context->parent), inclusive_extras_of(self, i));
            self->visited[context->parent] |= self->visited[i];
        }
    }
}

static uint32_t region_row(const struct summation *self, struct rank_rows *rows, uint32_t parent, uint32_t region) {
    const struct region *defined = &self->vocabulary->definitions->regions.items[region];
    return rank_rows_find(rows, parent, self->vocabulary->regions[region].event, defined->name, defined->kind);
}

static uint32_t other_stages_row(struct rank_rows *rows) {
    return rank_rows_find(rows, 0, OTHER_STAGES_KEY, OTHER_STAGES_NAME, REGION_STAGE);
}

static uint32_t stage_row(const struct summation *self, struct rank_rows *table, uint32_t stage) {
    if (self->focus.stage != NONE && stage != self->focus.stage)
        return other_stages_row(table);
    return rank_rows_find(table, 0, stage, self->vocabulary->stages.list.items[stage].bytes, REGION_STAGE);
}

static uint32_t event_of(const struct summation *self, const struct context *context) {
    return context->parent == NONE ? NONE : self->vocabulary->regions[context->region].event;
}

/* The row, under that parent, of a context as somebody's caller. */
static uint32_t caller_row(const struct summation *self, struct rank_rows *rows, uint32_t parent, uint32_t caller) {
    return self->contexts[caller].parent == NONE
               ? rank_rows_find(rows, parent, NO_CALLER_KEY, NO_CALLER_NAME, REGION_EVENT)
               : region_row(self, rows, parent, self->contexts[caller].region);
}

/* Only its self time is limited to the stage. */
static void fill_whole(const struct summation *self, struct rank_rows *rows, uint32_t stage) {
    rank_rows_find(rows, NONE, 0, WHOLE_RUN_NAME, REGION_STAGE);
    for (size_t i = 0; i < self->count; i++) {
        if (self->contexts[i].parent != NONE)
            continue;
        add_subtree(self, rows->list.items, i);
        add_maxima(self, rows->list.items, i);
        add_instances(rows->list.items, &self->contexts[i], &self->contexts[i].whole);
        if (is_in(&self->contexts[i], stage))
            rows->list.items[0].values[QUANTITY_SELF].whole += self->contexts[i].self_ticks;
    }
}

static void fill_tree(const struct summation *self, struct rank_rows *tree) {
    uint32_t *rows = must_allocate(self->count, sizeof *rows);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        bool is_selected = is_in(context, self->focus.stage);
        if (!is_selected) {
            uint32_t other = other_stages_row(tree);
            add_own(self, &tree->list.items[other], i);
            tree->list.items[other].values[QUANTITY_SELF].whole += context->self_ticks;
        }
        if (!self->visited[i] || context->parent == NONE)
            continue;
        rows[i] = region_row(self, tree, rows[context->parent], context->region);
        struct rank_row *row = &tree->list.items[rows[i]];
        add_subtree(self, row, i);
        add_maxima(self, row, i);
        add_instances(row, context, &context->whole);
        row->values[QUANTITY_SELF].whole += is_selected ? context->self_ticks : 0;
    }
    free(rows);
}

/* The tree upside down: the event, under it its callers, under each of those its own callers, and so on. Under
 * recursion an instance belongs to the caller of the outermost one. */
static void fill_callers(const struct summation *self, struct rank_rows *tree) {
    uint32_t *outermost = must_allocate(self->count, sizeof *outermost);
    uint64_t *self_ticks = must_allocate(self->count, sizeof *self_ticks);
    for (uint32_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        bool is_event = event_of(self, context) == self->focus.callers;
        outermost[i] = context->parent != NONE && outermost[context->parent] != NONE ? outermost[context->parent]
                       : is_event                                                    ? i
                                                                                     : NONE;
        if (is_event && is_in(context, self->focus.stage))
            self_ticks[outermost[i]] += context->self_ticks;
    }
    for (uint32_t i = 0; i < self->count; i++) {
        for (uint32_t at = i, row = 0; outermost[i] == i && self->visited[i] && at != NONE;
             at = self->contexts[at].parent) {
            row = caller_row(self, tree, row, at);
            add_subtree(self, &tree->list.items[row], i);
            add_maxima(self, &tree->list.items[row], i);
            add_instances(&tree->list.items[row], &self->contexts[i], &self->contexts[i].whole);
            tree->list.items[row].values[QUANTITY_SELF].whole += self_ticks[i];
        }
    }
    free(outermost);
    free(self_ticks);
}

/* NONE for an event that is not wanted. */
static uint32_t event_row(const struct summation *self, struct rank_rows *table, const uint32_t *rows, size_t index) {
    const struct context *context = &self->contexts[index];
    if (self->focus.stage != NONE && context->stage != self->focus.stage)
        return NONE;
    if (self->focus.callers == NONE)
        return region_row(self, table, stage_row(self, table, context->stage), context->region);
    if (event_of(self, context) != self->focus.callers)
        return NONE;
    for (uint32_t at = context->outer; at != NONE && !context->outermost; at = self->contexts[at].outer)
        if (self->contexts[at].stage == context->stage && event_of(self, &self->contexts[at]) == self->focus.callers)
            return rows[at];
    return caller_row(self, table, stage_row(self, table, context->stage), context->parent);
}

static bool is_hidden(const struct table_cut *cut, const struct rank_rows *table, uint32_t row) {
    const struct rank_row *event = &table->list.items[row];
    uint32_t stage = map_get(&cut->all->by_key, pair_key(0, table->list.items[event->parent].key));
    return !cut->shown[map_get(&cut->all->by_key, pair_key(stage, event->key))];
}

/* Of an outermost event that has a row. */
static bool is_hidden_in_hidden(const struct summation *self, const struct table_cut *cut,
                                const struct rank_rows *table, const uint32_t *rows, size_t index) {
    if (!cut || !is_hidden(cut, table, rows[index]))
        return false;
    for (uint32_t at = self->contexts[index].outer; at != NONE; at = self->contexts[at].outer)
        if (self->contexts[at].stage == self->contexts[index].stage && rows[at] != NONE &&
            is_hidden(cut, table, rows[at]))
            return true;
    return false;
}

static void fill_table(const struct summation *self, const struct table_cut *cut, struct rank_rows *table) {
    uint32_t *rows = must_allocate(self->count, sizeof *rows);
    bool *is_summed_outside = must_allocate(self->count, sizeof *is_summed_outside);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        if (!self->visited[i])
            continue;
        struct figures own = own_figures(context);
        uint32_t current = stage_row(self, table, context->current_stage);
        add_own(self, &table->list.items[current], i);

        bool is_event = context->parent != NONE && self->vocabulary->regions[context->region].stage == NONE;
        rows[i] = is_event ? event_row(self, table, rows, i) : current;
        struct rank_row *row = rows[i] == NONE ? NULL : &table->list.items[rows[i]];
        if (row) {
            row->values[QUANTITY_SELF].whole += context->self_ticks;
            add_maxima(self, row, i);
        }
        if (row && context->outermost) {
            is_summed_outside[i] = is_event && is_hidden_in_hidden(self, cut, table, rows, i);
            if (!is_summed_outside[i])
                add_subtree(self, row, i);
            add_instances(row, context, &context->whole);
        } else if (row && !is_event && context->parent != NONE) {
            add_instances(row, context, &context->exclusive);
        }
        for (uint32_t at = context->outermost ? (uint32_t)i : context->outer; at != NONE; at = self->contexts[at].outer)
            if (self->contexts[at].stage == context->current_stage && rows[at] != NONE && !is_summed_outside[at])
                add_inclusive(table->list.items[rows[at]].in_stage, &own);
    }
    free(is_summed_outside);
    free(rows);
}

/* An event that never ran in the stage gets a row for them all the same. */
static void add_settings(const struct summation *self, const struct settings *settings, struct rank_rows *table) {
    for (size_t i = 0; self->focus.callers == NONE && i < settings->list.count; i++) {
        const struct setting *setting = &settings->list.items[i];
        if (setting->stage == NONE || (self->focus.stage != NONE && setting->stage != self->focus.stage) ||
            self->vocabulary->regions[setting->region].stage != NONE)
            continue;
        uint32_t row = region_row(self, table, stage_row(self, table, setting->stage), setting->region);
        table->list.items[row].extras[self->vocabulary->extras->of_known[setting->what]] = setting->value;
    }
}

void profile_rows(const struct vocabulary *vocabulary, const struct contexts *contexts, const struct settings *settings,
                  struct focus focus, const struct table_cut *cut, struct rank_rows *tree, struct rank_rows *table) {
    size_t count = contexts->list.count;
    struct summation self = {vocabulary,
                             contexts->list.items,
                             count,
                             focus,
                             must_allocate(count, sizeof *self.inclusive),
                             must_allocate(count, sizeof *self.visited),
                             must_allocate(count * vocabulary->extras->list.count, sizeof(double))};
    tree->extras = table->extras = vocabulary->extras;
    sum_subtrees(&self, NONE);
    fill_whole(&self, table, NONE);
    fill_whole(&self, tree, focus.stage);
    stage_row(&self, table, focus.stage == NONE ? MAIN_STAGE : focus.stage);
    fill_table(&self, cut, table);
    add_settings(&self, settings, table);
    if (focus.stage != NONE)
        sum_subtrees(&self, focus.stage);
    (focus.callers == NONE ? fill_tree : fill_callers)(&self, tree);
    free(self.inclusive);
    free(self.visited);
    free(self.inclusive_extras);
}
