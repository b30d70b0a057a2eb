/* From the stacks of samples to rows, their order, and which of them are shown. A row takes each stack once, however
 * often a recursion brings it there. */
#include "analyzer/result/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"

void tally_add(struct tally *tally, uint32_t context, const struct sample_weight *weight) {
    uint32_t index = map_get(&tally->by_context, context);
    if (index < tally->list.count) {
        sample_weight_add(&tally->list.items[index].weight, weight);
        return;
    }
    must_succeed(map_put(&tally->by_context, context, (uint32_t)tally->list.count));
    *MUST_ADD(&tally->list) = (struct tallied){context, *weight};
}

void tally_free(struct tally *tally) {
    free(tally->list.items);
    map_free(&tally->by_context);
    *tally = (struct tally){0};
}

double sample_seconds(const struct samples *samples, const struct sample_weight *weight) {
    return samples->lacks_time ? NAN : (double)weight->cpu_ns / 1e9;
}

double sample_flops_per_cycle(const struct sample_weight *weight) {
    return weight->cycles > 0 ? weight->flops / weight->cycles : NAN;
}

double samples_rate_hz(const struct samples *samples) {
    return samples->cpu_ns > 0 ? 1e9 * (double)samples->taken / (double)samples->cpu_ns : NAN;
}

double sample_percent(const struct sample_table *table, uint64_t count) {
    return 100 * (double)count / (double)table->rows.items[0].inclusive.samples;
}

/* A share of a half has the widest interval. */
double sample_table_margin(const struct sample_table *table) {
    return 100 * 1.96 * sqrt(0.25 / (double)table->rows.items[0].inclusive.samples);
}

void sample_table_free(struct sample_table *table) {
    for (size_t i = 0; i < table->rows.count; i++) {
        free(table->rows.items[i].self_samples.per_rank);
        free(table->rows.items[i].inclusive_samples.per_rank);
    }
    free(table->rows.items);
    map_free(&table->by_key);
}

void samples_free(struct samples *samples) {
    sample_table_free(&samples->all);
    for (size_t i = 0; i < samples->parts.count; i++)
        sample_table_free(&samples->parts.items[i]);
    free(samples->parts.items);
    free(samples->is_callee);
    free(samples->uses_source);
}

/* One rank's part of a row. */
struct share {
    uint64_t self, inclusive;
    const struct tallied *latest;
};

struct adding {
    struct sample_table *table;
    const struct samples *samples;
    const struct tallied *tallied;
    VECTOR(struct code_frame) stack; /* the innermost first */
    VECTOR(struct share) shares;     /* by row */
};

static uint32_t row_of(struct adding *self, uint32_t parent, const struct code_frame *frame) {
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

/* A list of functions shows what spur and MPI's bindings take themselves. */
static void list_stack(struct adding *self) {
    const struct code *code = self->samples->code;
    const struct calling_context *own = &code->definitions->contexts.items[self->tallied->context];
    struct code_context meaning = code->contexts[self->tallied->context];
    self->stack.count = 0;
    if (!samples_form_tree(self->samples) && own->function != code_function(code, meaning.frame) &&
        (meaning.library == LIBRARY_SPUR || meaning.library == LIBRARY_MPI))
        *MUST_ADD(&self->stack) = (struct code_frame){NONE, own->function, own->line, NONE, own->is_inlined, false};
    for (uint32_t at = meaning.frame; at != NONE; at = code->frames.items[at].caller)
        if (!self->samples->query.folds_inlined || !code->frames.items[at].is_inlined ||
            code->frames.items[at].caller == NONE)
            *MUST_ADD(&self->stack) = code->frames.items[at];
}

/* From the outermost call of the callee, so that a recursion shows who started it. */
static void charge_callers(struct adding *self) {
    const bool *is_callee = self->samples->is_callee;
    size_t depth = self->stack.count;
    while (depth > 0 && !is_callee[self->stack.items[depth - 1].function])
        depth--;
    for (uint32_t row = 0; depth > 0 && depth <= self->stack.count; depth++)
        charge(self, row = row_of(self, row, &self->stack.items[depth - 1]), is_callee[self->stack.items[0].function]);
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
        charge(self, row = row_of(self, view == SAMPLES_BY_PATH ? row : 0, &self->stack.items[depth]), depth == 0);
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

enum { READABLE_ROWS = 30 };

#define READABLE_TREE_PERCENT 1.0

struct ordering {
    const struct samples *samples;
    struct sample_table *table;
    struct shape shape;
    uint32_t *sorted;      /* all rows but the first, by parent */
    uint32_t *first_child; /* by row: a place in `sorted` */
    bool *is_shown;        /* by row */
    VECTOR(struct sample_row) rows;
};

/* A row whose children are being listed. */
struct opened {
    uint32_t old_index, new_index, next;
};

static uint64_t size_of(const struct samples *samples, const struct sample_row *row) {
    bool by_inclusive = samples_form_tree(samples) || samples->query.sort == SAMPLE_SORT_INCLUSIVE;
    return by_inclusive ? row->inclusive.samples : row->self.samples;
}

static int compare_names(const struct definitions *definitions, const struct sample_row *a,
                         const struct sample_row *b) {
    const struct sampled_function *functions = definitions->functions.items;
    int order = strcmp(functions[a->function].name, functions[b->function].name);
    order = order ? order : strcmp(functions[a->function].object, functions[b->function].object);
    if (order || a->line == NONE || b->line == NONE)
        return order ? order : COMPARE(a->line, b->line);
    const struct source_line *lines = definitions->lines.items;
    order = strcmp(lines[a->line].file, lines[b->line].file);
    return order ? order : COMPARE(lines[a->line].number, lines[b->line].number);
}

static int compare_by_name(const void *left, const void *right, void *shared) {
    const struct ordering *self = shared;
    const struct sample_row *a = &self->table->rows.items[*(const uint32_t *)left];
    const struct sample_row *b = &self->table->rows.items[*(const uint32_t *)right];
    return a->parent != b->parent ? COMPARE(a->parent, b->parent) : compare_names(self->samples->definitions, a, b);
}

static int compare_by_size(const void *left, const void *right, void *shared) {
    const struct ordering *self = shared;
    const struct sample_row *a = &self->table->rows.items[*(const uint32_t *)left];
    const struct sample_row *b = &self->table->rows.items[*(const uint32_t *)right];
    int order = COMPARE(a->parent, b->parent);
    order = order ? order : COMPARE(size_of(self->samples, b), size_of(self->samples, a));
    order = order ? order : COMPARE(b->inclusive.samples, a->inclusive.samples);
    return order ? order : compare_by_name(left, right, shared);
}

/* The largest are chosen, whatever the order. A function that only calls others is left out of a list for reading. */
static void choose(struct ordering *self) {
    const struct shape *shape = &self->shape;
    const struct sample_row *rows = self->table->rows.items;
    for (uint32_t place = 0; place + 1 < self->table->rows.count; place++) {
        const struct sample_row *row = &rows[self->sorted[place]];
        if (place == 0 || row->parent != rows[self->sorted[place - 1]].parent)
            self->first_child[row->parent] = place;
        uint64_t size = size_of(self->samples, row);
        self->is_shown[self->sorted[place]] = (!shape->top || place - self->first_child[row->parent] < shape->top) &&
                                              (!shape->depth || row->depth <= shape->depth) &&
                                              sample_percent(self->table, size) >= shape->min_percent &&
                                              (size > 0 || !shape->is_for_reading);
    }
}

static bool has_child_at(const struct ordering *self, uint32_t parent, uint32_t place) {
    return place + 1 < self->table->rows.count && self->table->rows.items[self->sorted[place]].parent == parent;
}

static struct opened show(struct ordering *self, uint32_t index, uint32_t new_parent) {
    struct sample_row *old = &self->table->rows.items[index];
    struct sample_row *row = MUST_ADD(&self->rows);
    *row = *old;
    row->parent = new_parent;
    old->self_samples.per_rank = old->inclusive_samples.per_rank = NULL;
    return (struct opened){index, (uint32_t)self->rows.count - 1, self->first_child[index]};
}

/* In a flat list, inclusive samples overlap, and have no sum. */
static void sum_hidden(struct ordering *self, const struct opened *parent) {
    struct sample_row other = {parent->new_index, self->rows.items[parent->new_index].depth + 1, NONE, .line = NONE};
    for (uint32_t at = self->first_child[parent->old_index]; has_child_at(self, parent->old_index, at); at++) {
        const struct sample_row *row = &self->table->rows.items[self->sorted[at]];
        if (self->is_shown[self->sorted[at]])
            continue;
        other.hidden_count++;
        sample_weight_add(&other.inclusive, samples_form_tree(self->samples) ? &row->inclusive : &row->self);
        sample_weight_add(&other.self, self->samples->query.view == SAMPLES_BY_PATH ? &row->inclusive : &row->self);
    }
    if (other.inclusive.samples > 0)
        *MUST_ADD(&self->rows) = other;
}

static void list_in_order(struct ordering *self) {
    VECTOR(struct opened) open = {0};
    *MUST_ADD(&open) = show(self, 0, NONE);
    while (open.count > 0) {
        struct opened *top = &open.items[open.count - 1];
        if (!has_child_at(self, top->old_index, top->next)) {
            sum_hidden(self, top);
            open.count--;
        } else if (self->is_shown[self->sorted[top->next++]]) {
            struct opened child = show(self, self->sorted[top->next - 1], top->new_index);
            *MUST_ADD(&open) = child;
        }
    }
    free(open.items);
}

void sample_table_finish(struct sample_table *table, const struct samples *samples, uint32_t rank_count) {
    size_t count = table->rows.count;
    struct ordering self = {samples,
                            table,
                            samples->query.shape,
                            .sorted = must_allocate(count, sizeof(uint32_t)),
                            .first_child = must_allocate(count, sizeof(uint32_t)),
                            .is_shown = must_allocate(count, sizeof(bool))};
    if (self.shape.is_for_reading && samples_form_tree(samples))
        self.shape.min_percent = samples->query.view == SAMPLES_BY_PATH ? READABLE_TREE_PERCENT : 0;
    else if (self.shape.is_for_reading && !self.shape.top)
        self.shape.top = READABLE_ROWS;
    for (uint32_t i = 0; i < count; i++) {
        self.sorted[i] = i + 1;
        statistic_finish(&table->rows.items[i].self_samples, UNIT_NUMBER, rank_count);
        statistic_finish(&table->rows.items[i].inclusive_samples, UNIT_NUMBER, rank_count);
    }
    qsort_r(self.sorted, count - 1, sizeof *self.sorted, compare_by_size, &self);
    if (self.shape.is_for_reading && samples->query.view == SAMPLES_BY_CALLER && count > 1)
        self.shape.min_percent = sample_percent(table, table->rows.items[self.sorted[0]].inclusive.samples) / 100;
    choose(&self);
    if (samples->query.sort == SAMPLE_SORT_NAME)
        qsort_r(self.sorted, count - 1, sizeof *self.sorted, compare_by_name, &self);
    list_in_order(&self);
    sample_table_free(table);
    memcpy(&table->rows, &self.rows, sizeof table->rows);
    free(self.sorted);
    free(self.first_child);
    free(self.is_shown);
}
