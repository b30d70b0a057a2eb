/* The rules of docs/metrics.md for which row gets what. */
#include "analyzer/passes/profile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/tree_frames.h"
#include "formats/base/must.h"

#define NO_CALLER_KEY (OTHER_KEY - 1)
#define UNSAMPLED_KEY (OTHER_KEY - 2)
#define FIRST_FUNCTION_KEY (2U * MAX_REGIONS)

struct summation {
    const struct vocabulary *vocabulary;
    const struct extras *extras;
    const struct context *contexts;
    size_t count;
    struct focus focus;
    struct sheet inclusive; /* by context */
    bool *visited;

    const struct estimate *estimates; /* those that the tree shows */
    size_t estimate_count;
    uint64_t *own_ticks; /* by context: its self time without those */
    struct tree_frames frames;
};

static struct sums inclusive_of(struct summation *self, size_t index) {
    return sheet_row(&self->inclusive, self->extras, index);
}

/* The inclusive quantities, for the time in which this was the current context. They go to the sums from `first` on.
 * False if there is nothing. */
static bool add_own_quantities(struct sums sums, unsigned first, const struct context *context) {
    static const enum quantity busy[] = {[ACTIVITY_COMPUTE] = QUANTITY_COMPUTE,     [ACTIVITY_IO] = QUANTITY_IO,
                                         [ACTIVITY_MPI_IO] = QUANTITY_IO,           [ACTIVITY_COMM] = QUANTITY_COMM,
                                         [ACTIVITY_MPI_OTHER] = QUANTITY_MPI_OTHER, [ACTIVITY_IDLE] = QUANTITY_IDLE,
                                         [ACTIVITY_THREADS] = QUANTITY_COMM};
    const struct {
        enum quantity quantity;
        uint64_t value;
    } own[] = {{QUANTITY_TIME, context->self_ticks},
               {QUANTITY_SENDS, context->traffic.sends},
               {QUANTITY_RECVS, context->traffic.recvs},
               {QUANTITY_BYTES_SENT, context->traffic.bytes_sent},
               {QUANTITY_BYTES_RECEIVED, context->traffic.bytes_received},
               {QUANTITY_COLLECTIVES, context->traffic.collectives},
               {QUANTITY_COLLECTIVE_BYTES, context->traffic.collective_bytes},
               {QUANTITY_REDUCTIONS, context->traffic.reductions},
               {QUANTITY_BYTES_READ, context->bytes_read},
               {QUANTITY_BYTES_WRITTEN, context->bytes_written},
               {QUANTITY_SYNC, context->sync_ticks},
               {QUANTITY_IDLE, context->idle_ticks},
               {busy[context->activity], context->self_ticks - context->sync_ticks - context->idle_ticks}};
    bool has_some = context->flops != 0;
    sums_add_real(sums, first + QUANTITY_FLOPS, context->flops);
    for (size_t i = 0; i < LENGTH(own); i++) {
        if (own[i].value == 0)
            continue;
        sums_add_whole(sums, first + own[i].quantity, own[i].value);
        has_some = true;
    }
    return has_some;
}

static void add_extras(const struct summation *self, struct sums sums, const struct context *context,
                       enum extra_rule rule) {
    for (uint32_t k = 0; context->extras && k < self->extras->list.count; k++)
        if (self->extras->list.items[k].rule == rule)
            sums_add_extra(sums, self->extras, k, context->extras[k]);
}

/* False if nothing happened in the context. */
static bool add_own(const struct summation *self, struct sums sums, const struct context *context) {
    add_extras(self, sums, context, EXTRA_SUM);
    return add_own_quantities(sums, 0, context) || context->calls > 0 || context->extras;
}

static void add_maxima(const struct summation *self, struct rank_row *row, const struct context *context) {
    add_extras(self, row->sums, context, EXTRA_MAX);
    sums_add_extra(row->sums, self->extras, RECURSION_EXTRA, context->recursion);
}

static void add_instances(struct rank_row *row, const struct context *context, const struct moments *moments) {
    sums_add_whole(row->sums, QUANTITY_CALLS, context->calls);
    sums_add_whole(row->sums, QUANTITY_UNFINISHED, context->unfinished);
    sums_add_whole(row->sums, QUANTITY_THROTTLED, context->throttled);
    sums_add_whole(row->sums, QUANTITY_TIME2, moments->squared_ticks);
    sums_add_real(row->sums, QUANTITY_FLOPS2, moments->squared_flops);
    sums_add_whole(row->sums, SUM_INSTANCE_TICKS, moments->ticks);
    sums_add_real(
        row->sums, SUM_NOISE,
        spread_has_several_threads(&moments->spread)
            ? NAN
            : (double)squared_deviations(context->calls - context->throttled, moments->ticks, moments->squared_ticks));
    spread_merge(&row->spread, &moments->spread);
}

/* A context's instances with all that lay inside them. */
static void add_calls(struct summation *self, struct rank_row *row, size_t index, uint64_t self_ticks) {
    const struct context *context = &self->contexts[index];
    sums_add_all(row->sums, self->extras, inclusive_of(self, index));
    sums_add_whole(row->sums, QUANTITY_SELF, self_ticks);
    add_maxima(self, row, context);
    add_instances(row, context, &context->whole);
}

static bool is_in(const struct context *context, uint32_t stage) {
    return stage == NONE || context->current_stage == stage;
}

/* Sums what lies in that stage, or in all. An instance that outlives its parent passes through contexts in which it may
 * do nothing at all. */
static void sum_subtrees(struct summation *self, uint32_t stage) {
    sheet_free(&self->inclusive);
    memset(self->visited, 0, self->count * sizeof *self->visited);
    for (size_t i = self->count; i-- > 0;) {
        const struct context *context = &self->contexts[i];
        self->visited[i] |=
            context->sort != CONTEXT_OVERLAP && is_in(context, stage) && add_own(self, inclusive_of(self, i), context);
        if (context->parent != NONE && self->visited[i]) {
            sums_add_all(inclusive_of(self, context->parent), self->extras, inclusive_of(self, i));
            self->visited[context->parent] = true;
        }
    }
}

static uint32_t region_row(const struct summation *self, struct rank_rows *rows, uint32_t parent, uint32_t region) {
    const struct vocabulary *vocabulary = self->vocabulary;
    return rank_rows_find(rows, parent, vocabulary->regions[region].event, vocabulary_name(vocabulary, region),
                          vocabulary->definitions->regions.items[region].kind);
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
static void fill_whole(struct summation *self, struct rank_rows *rows, uint32_t stage, bool is_tree) {
    rank_rows_find(rows, NONE, 0, WHOLE_RUN_NAME, REGION_STAGE);
    for (size_t i = 0; i < self->count; i++)
        if (self->contexts[i].parent == NONE)
            add_calls(self, rows->list.items, i,
                      !is_in(&self->contexts[i], stage) ? 0
                      : is_tree                         ? self->own_ticks[i]
                                                        : self->contexts[i].self_ticks);
}

static uint32_t function_row(const struct summation *self, struct rank_rows *rows, uint32_t parent, uint32_t frame) {
    const struct code *code = self->vocabulary->code;
    uint32_t function = code_function(code, frame);
    return function == NONE
               ? rank_rows_find(rows, parent, UNSAMPLED_KEY, UNSAMPLED_NAME, REGION_FUNCTION)
               : rank_rows_find(rows, parent, FIRST_FUNCTION_KEY + function, code->names[function], REGION_FUNCTION);
}

/* A sample in MPI's or spur's code beside a call counts for the caller, so that no call has two rows. */
static uint32_t frame_of_estimate(const struct summation *self, const struct estimate *estimate) {
    const struct code *code = self->vocabulary->code;
    const struct code_context *sampled = estimate->samples ? &code->contexts[estimate->place] : NULL;
    bool is_beside_call = sampled && (sampled->library == LIBRARY_MPI || sampled->library == LIBRARY_SPUR);
    return !sampled ? estimate->place : is_beside_call ? code_user(code, sampled->frame) : sampled->frame;
}

static void add_estimate(struct summation *self, struct rank_rows *tree, uint32_t row,
                         const struct estimate *estimate) {
    size_t depth = frames_inside(&self->frames, estimate->context, frame_of_estimate(self, estimate));
    for (bool has_last = !estimate->samples && depth > 0; depth > 0 || has_last;) {
        has_last &= depth > 0;
        row = function_row(self, tree, row, depth > 0 ? self->frames.list.items[--depth] : NONE);
        sums_add_whole(tree->list.items[row].sums, QUANTITY_TIME, estimate->ticks);
        sums_add_whole(tree->list.items[row].sums, QUANTITY_COMPUTE, estimate->ticks);
    }
    sums_add_whole(tree->list.items[row].sums, QUANTITY_SELF, estimate->ticks);
}

static void fill_tree(struct summation *self, struct rank_rows *tree) {
    uint32_t *rows = must_allocate(self->count, sizeof *rows);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        bool is_selected = is_in(context, self->focus.stage);
        if (!is_selected && context->sort != CONTEXT_OVERLAP) {
            uint32_t other = other_stages_row(tree);
            add_own(self, tree->list.items[other].sums, context);
            sums_add_whole(tree->list.items[other].sums, QUANTITY_SELF, context->self_ticks);
        }
        if (!self->visited[i] || context->parent == NONE || (self->focus.without_tree && context->throttled == 0))
            continue;
        uint32_t parent = self->focus.without_tree ? 0 : rows[context->parent];
        for (size_t depth = frames_above(&self->frames, (uint32_t)i); depth-- > 0;) {
            parent = function_row(self, tree, parent, self->frames.list.items[depth]);
            sums_add_all(tree->list.items[parent].sums, self->extras, inclusive_of(self, i));
        }
        rows[i] = region_row(self, tree, parent, context->region);
        add_calls(self, &tree->list.items[rows[i]], i, is_selected ? self->own_ticks[i] : 0);
    }
    for (size_t i = 0; i < self->estimate_count; i++)
        if (self->estimates[i].context != NONE && is_in(&self->contexts[self->estimates[i].context], self->focus.stage))
            add_estimate(self, tree, rows[self->estimates[i].context], &self->estimates[i]);
    free(rows);
}

/* Goes down from that row: through the frames that are listed, from `first` on, and then through the context. */
static uint32_t outermost_caller_row(const struct summation *self, struct rank_rows *tree, uint32_t row, size_t first,
                                     uint32_t context) {
    for (size_t depth = first; depth < self->frames.list.count; depth++)
        row = function_row(self, tree, row, self->frames.list.items[depth]);
    for (uint32_t at = context;
         at != NONE && !self->focus.without_tree && (self->frames.list.count == 0 || self->contexts[at].parent != NONE);
         at = self->contexts[at].parent)
        row = caller_row(self, tree, row, at);
    return row;
}

static void sum_callers(const struct summation *self, struct rank_rows *tree) {
    for (struct rank_row *row = &tree->list.items[tree->list.count - 1]; row > tree->list.items; row--)
        if (row->parent > 0)
            rank_row_add(self->extras, &tree->list.items[row->parent], row);
}

/* The tree upside down: the event, under it its callers, under each of those its own callers, and so on. Under
 * recursion an instance belongs to the caller of the outermost one. */
static void fill_callers(struct summation *self, struct rank_rows *tree) {
    uint32_t *outermost = must_allocate(self->count, sizeof *outermost);
    uint64_t *self_ticks = must_allocate(self->count, sizeof *self_ticks);
    for (uint32_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        bool is_callee = event_of(self, context) == self->focus.callers && context->sort != CONTEXT_OVERLAP;
        outermost[i] = context->parent != NONE && outermost[context->parent] != NONE ? outermost[context->parent]
                       : is_callee                                                   ? i
                                                                                     : NONE;
        if (is_callee && is_in(context, self->focus.stage))
            self_ticks[outermost[i]] += context->self_ticks;
    }
    for (uint32_t i = 0; i < self->count; i++) {
        if (outermost[i] != i || !self->visited[i])
            continue;
        frames_above(&self->frames, i);
        uint32_t row = outermost_caller_row(self, tree, caller_row(self, tree, 0, i), 0, self->contexts[i].parent);
        add_calls(self, &tree->list.items[row], i, self_ticks[i]);
    }
    sum_callers(self, tree);
    free(outermost);
    free(self_ticks);
}

/* The row of the outermost callee among the frames that are listed, under all its callers. NONE if there is none. */
static uint32_t callee_row(const struct summation *self, struct rank_rows *tree, uint32_t context) {
    size_t depth = self->frames.list.count;
    while (depth > 0 && !self->focus.callees[code_function(self->vocabulary->code, self->frames.list.items[depth - 1])])
        depth--;
    return depth == 0 ? NONE : outermost_caller_row(self, tree, 0, depth - 1, context);
}

/* As fill_callers. A function has the calls that it made, and the estimates of its other time. */
static void fill_callers_of_functions(struct summation *self, struct rank_rows *tree) {
    bool *is_counted = must_allocate(self->count, sizeof *is_counted);
    for (uint32_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        if (context->parent == NONE || (is_counted[i] = is_counted[context->parent]) || !self->visited[i])
            continue;
        frames_above(&self->frames, i);
        uint32_t row = callee_row(self, tree, context->parent);
        if ((is_counted[i] = row != NONE))
            sums_add_all(tree->list.items[row].sums, self->extras, inclusive_of(self, i));
    }
    for (const struct estimate *each = self->estimates; each < self->estimates + self->estimate_count; each++) {
        if (each->context == NONE || is_counted[each->context] ||
            !is_in(&self->contexts[each->context], self->focus.stage))
            continue;
        frames_inside(&self->frames, each->context, frame_of_estimate(self, each));
        uint32_t row = callee_row(self, tree, each->context);
        if (row == NONE)
            continue;
        sums_add_whole(tree->list.items[row].sums, QUANTITY_TIME, each->ticks);
        sums_add_whole(tree->list.items[row].sums, QUANTITY_COMPUTE, each->ticks);
        if (each->samples && self->focus.callees[code_function(self->vocabulary->code, self->frames.list.items[0])])
            sums_add_whole(tree->list.items[row].sums, QUANTITY_SELF, each->ticks);
    }
    sum_callers(self, tree);
    free(is_counted);
}

static bool is_event(const struct summation *self, const struct context *context) {
    return context->parent != NONE && self->vocabulary->regions[context->region].stage == NONE;
}

static bool is_wanted(const struct summation *self, const struct context *event) {
    return (self->focus.stage == NONE || event->stage == self->focus.stage) &&
           (self->focus.callers == NONE || event_of(self, event) == self->focus.callers);
}

/* What the table needs to know of the contexts further out. An event holds what lies inside it in its own stage if it
 * is wanted, and the outermost of its row. */
struct holders {
    uint32_t
        *of_instance;  /* by context: the nearest event further out that holds the stage in which it began, or NONE */
    uint32_t *of_time; /* the nearest that holds its current stage, which may be itself */
};

static struct holders find_holders(const struct summation *self) {
    uint32_t *parents = must_allocate(self->count, sizeof *parents);
    uint32_t *held = must_allocate(self->count, sizeof *held);
    uint32_t *stages = must_allocate(self->count, sizeof *stages);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        parents[i] = context->parent;
        held[i] = context->outermost && is_wanted(self, context) ? context->stage : NONE;
        stages[i] = context->stage;
    }
    struct holders holders = {.of_instance = find_ancestors(self->count, parents, held, stages)};
    for (size_t i = 0; i < self->count; i++)
        stages[i] = self->contexts[i].current_stage;
    holders.of_time = find_ancestors(self->count, parents, held, stages);
    for (uint32_t i = 0; i < self->count; i++)
        holders.of_time[i] = held[i] == stages[i] ? i : holders.of_time[i];
    free(parents);
    free(held);
    free(stages);
    return holders;
}

static bool is_hidden(const struct table_cut *cut, const struct rank_rows *table, uint32_t row) {
    const struct rank_row *event = &table->list.items[row];
    uint32_t stage = map_get(&cut->all->by_key, pair_key(0, table->list.items[event->parent].key));
    return !cut->shown[map_get(&cut->all->by_key, pair_key(stage, event->key))];
}

/* A context's place in the table. */
struct table_entry {
    uint32_t row;           /* NONE for an event that is not wanted */
    bool is_within_hidden;  /* its row or that of a holder further out is hidden */
    bool is_summed_outside; /* both are */
};

static uint32_t event_row(const struct summation *self, struct rank_rows *table, const struct context *event,
                          const struct table_entry *holder) {
    if (!is_wanted(self, event))
        return NONE;
    if (self->focus.callers == NONE)
        return region_row(self, table, stage_row(self, table, event->stage), event->region);
    return holder ? holder->row : caller_row(self, table, stage_row(self, table, event->stage), event->parent);
}

/* Each context's time goes to its nearest holder, which passes all that it got on to its own. */
static void fill_in_stage(const struct summation *self, struct holders holders, const struct table_entry *entries,
                          struct rank_rows *table) {
    struct sheet held = {0};
    for (size_t i = self->count; i-- > 0;) {
        const struct context *context = &self->contexts[i];
        if (!self->visited[i])
            continue;
        if (holders.of_time[i] != NONE)
            add_own_quantities(sheet_row(&held, self->extras, holders.of_time[i]), SUM_IN_STAGE, context);
        if (!context->outermost || entries[i].row == NONE)
            continue;
        struct sums own = sheet_row(&held, self->extras, i);
        if (!entries[i].is_summed_outside)
            sums_add_all(table->list.items[entries[i].row].sums, self->extras, own);
        if (holders.of_instance[i] != NONE)
            sums_add_all(sheet_row(&held, self->extras, holders.of_instance[i]), self->extras, own);
    }
    sheet_free(&held);
}

/* Hidden tasks that run side by side add up, as threads do. Their union would need a context for each set of them. */
static void add_overlaps(const struct summation *self, const struct table_entry *entries, struct rank_rows *table) {
    for (const struct context *context = self->contexts; context < self->contexts + self->count; context++) {
        uint32_t row =
            context->sort == CONTEXT_OVERLAP && self->visited[context->parent] ? entries[context->parent].row : NONE;
        if (row == NONE)
            continue;
        add_own(self, table->list.items[row].sums, context);
        if (context->current_stage == self->contexts[context->parent].stage)
            add_own_quantities(table->list.items[row].sums, SUM_IN_STAGE, context);
    }
}

static void fill_table(struct summation *self, const struct table_cut *cut, struct rank_rows *table) {
    struct holders holders = find_holders(self);
    struct table_entry *entries = must_allocate(self->count, sizeof *entries);
    for (size_t i = 0; i < self->count; i++) {
        const struct context *context = &self->contexts[i];
        if (!self->visited[i])
            continue;
        uint32_t current = stage_row(self, table, context->current_stage);
        add_own(self, table->list.items[current].sums, context);

        struct table_entry *entry = &entries[i];
        const struct table_entry *holder = holders.of_instance[i] == NONE ? NULL : &entries[holders.of_instance[i]];
        entry->row = is_event(self, context) ? event_row(self, table, context, holder) : current;
        if (entry->row == NONE)
            continue;
        struct rank_row *row = &table->list.items[entry->row];
        sums_add_whole(row->sums, QUANTITY_SELF, context->self_ticks);
        add_maxima(self, row, context);
        if (context->outermost) {
            bool hides = cut && is_hidden(cut, table, entry->row);
            entry->is_summed_outside = hides && holder && holder->is_within_hidden;
            entry->is_within_hidden = hides || (holder && holder->is_within_hidden);
            if (!entry->is_summed_outside)
                sums_add_all(row->sums, self->extras, inclusive_of(self, i));
            add_instances(row, context, &context->whole);
        } else if (!is_event(self, context) && context->parent != NONE) {
            add_instances(row, context, context->exclusive);
        }
    }
    fill_in_stage(self, holders, entries, table);
    add_overlaps(self, entries, table);
    free(holders.of_instance);
    free(holders.of_time);
    free(entries);
}

/* An event that never ran in the stage gets a row for them all the same. */
static void add_settings(const struct summation *self, const struct settings *settings, struct rank_rows *table) {
    for (size_t i = 0; self->focus.callers == NONE && i < settings->list.count; i++) {
        const struct setting *setting = &settings->list.items[i];
        if (setting->stage == NONE || (self->focus.stage != NONE && setting->stage != self->focus.stage) ||
            self->vocabulary->regions[setting->region].stage != NONE)
            continue;
        uint32_t row = region_row(self, table, stage_row(self, table, setting->stage), setting->region);
        sums_add_extra(table->list.items[row].sums, self->extras, self->extras->of_known[setting->what],
                       setting->value);
    }
}

void profile_rows(const struct vocabulary *vocabulary, const struct contexts *contexts, const struct settings *settings,
                  struct focus focus, const struct table_cut *cut, struct rank_rows *tree, struct rank_rows *table) {
    size_t count = contexts->list.count;
    struct summation self = {vocabulary,
                             vocabulary->extras,
                             contexts->list.items,
                             count,
                             focus,
                             .visited = must_allocate(count, sizeof *self.visited)};
    self.own_ticks = must_allocate(count, sizeof *self.own_ticks);
    tree_frames_init(&self.frames, vocabulary, contexts, focus.with_functions);
    self.estimates = contexts->estimates.items;
    self.estimate_count = focus.with_functions && focus.callers == NONE ? contexts->estimates.count : 0;
    for (size_t i = 0; i < count; i++)
        self.own_ticks[i] = self.contexts[i].self_ticks;
    for (size_t i = 0; !focus.callees && i < self.estimate_count; i++)
        if (self.estimates[i].context != NONE)
            self.own_ticks[self.estimates[i].context] -= self.estimates[i].ticks;
    tree->extras = table->extras = vocabulary->extras;
    sum_subtrees(&self, NONE);
    fill_whole(&self, table, NONE, false);
    fill_whole(&self, tree, focus.stage, true);
    if (!focus.without_events) {
        stage_row(&self, table, focus.stage == NONE ? MAIN_STAGE : focus.stage);
        fill_table(&self, cut, table);
        add_settings(&self, settings, table);
    }
    if (focus.stage != NONE)
        sum_subtrees(&self, focus.stage);
    (focus.callees ? fill_callers_of_functions : focus.callers == NONE ? fill_tree : fill_callers)(&self, tree);
    sheet_free(&self.inclusive);
    free(self.visited);
    free(self.own_ticks);
    tree_frames_free(&self.frames);
    map_free(&tree->by_key);
}
