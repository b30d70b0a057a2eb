/* Pairs the rows by their names and places, sorts them, and does the arithmetic. */
#include "analyzer/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/names.h"

/* A change within so many standard errors would come about by chance in more than one of twenty comparisons. */
enum { NOISE_STANDARD_ERRORS = 2 };

/* A bound above this share of the time comes of a few calls that are unlike the rest, such as a first one that warms
 * up. They may well be so in every run, and the bound would excuse any change. */
static const double MOST_NOISE_SHARE = 0.2;

static void pair_rows(struct comparison *self) {
    struct names places = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct side *own = &self->sides[side];
        uint32_t *indexes = must_allocate(own->rows.count, sizeof *indexes);
        for (size_t i = 0; i < own->rows.count; i++) {
            const struct side_row *row = &own->rows.items[i];
            uint32_t parent = row->parent == NONE ? NONE : indexes[row->parent];
            indexes[i] = parent == NONE ? names_add(&places, NONE, "")
                                        : names_add(&places, 2 * parent + (row->kind == REGION_STAGE), row->name);
            must_succeed(indexes[i] != NONE);
            if (indexes[i] >= self->changes.count) {
                uint32_t depth = parent < self->changes.count ? self->changes.items[parent].depth + 1 : 0;
                *MUST_ADD(&self->changes) = (struct change){parent, depth, .name = row->name, .kind = row->kind};
            }
            self->changes.items[indexes[i]].rows[side] = row;
        }
        free(indexes);
    }
    names_free(&places);
}

struct candidate {
    uint32_t index, group;
    double size;
    const char *name;
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(b->size, a->size);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : COMPARE(a->index, b->index);
}

/* In a tree the groups are the parents, so each row finds its place after its parent has. */
static uint32_t *places_in_order(const struct comparison *self) {
    size_t count = self->changes.count;
    struct candidate *candidates = must_allocate(count, sizeof *candidates);
    uint32_t *sizes = must_allocate(count, sizeof *sizes);
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        const struct change *change = &self->changes.items[i];
        candidates[i] =
            (struct candidate){i, self->is_tree ? change->parent + 1 : change->depth, change->weight, change->name};
        sizes[i]++;
        if (i > 0)
            sizes[change->parent] += sizes[i];
    }
    sort_items(candidates, count, sizeof *candidates, compare_candidates);
    uint32_t *places = must_allocate(count, sizeof *places);
    for (uint32_t i = 1, next = 0; i < count; i++) {
        uint32_t index = candidates[i].index;
        if (candidates[i].group != candidates[i - 1].group)
            next = places[self->changes.items[index].parent] + 1;
        places[index] = self->is_tree ? next : i;
        next += sizes[index];
    }
    free(candidates);
    free(sizes);
    return places;
}

static int compare_functions(const void *left, const void *right) {
    const struct function_change *a = left;
    const struct function_change *b = right;
    int order = COMPARE(fabs(function_change_s(b)), fabs(function_change_s(a)));
    return order ? order : strcmp(a->name, b->name);
}

/* By their names alone, since a rebuilt program may lie elsewhere. */
static void pair_functions(struct comparison *self) {
    struct names places = {0};
    for (int side = 0;
         side < SIDE_COUNT && self->sides[OLD].functions.count > 0 && self->sides[NEW].functions.count > 0; side++) {
        for (size_t i = 0; i < self->sides[side].functions.count; i++) {
            const struct side_function *own = &self->sides[side].functions.items[i];
            uint32_t index = names_add(&places, 0, own->name);
            must_succeed(index != NONE);
            if (index >= self->functions.count)
                *MUST_ADD(&self->functions) = (struct function_change){.name = own->name};
            struct function_change *change = &self->functions.items[index];
            change->time_s[side] += own->time_s;
            change->margin_s = hypot(change->margin_s, own->margin_s);
        }
    }
    names_free(&places);
    sort_items(self->functions.items, self->functions.count, sizeof *self->functions.items, compare_functions);
}

void comparison_free(struct comparison *comparison) {
    free(comparison->changes.items);
    free(comparison->functions.items);
}

struct comparison compare_sides(const struct side sides[SIDE_COUNT], enum figure order) {
    struct comparison self = {.sides = sides, .is_tree = sides[OLD].is_tree, .order = order};
    pair_rows(&self);
    pair_functions(&self);
    for (size_t i = 0; i < self.changes.count; i++)
        self.changes.items[i].weight = fmax(fabs(change_of(&self.changes.items[i], order)), 0); /* also for NAN */
    if (!self.is_tree && order == FIGURE_TIME)
        blame_events(&self);
    uint32_t *places = places_in_order(&self);
    struct change *sorted = must_allocate(self.changes.count, sizeof *sorted);
    for (size_t i = self.changes.count; i-- > 0;) {
        struct change *change = &self.changes.items[i];
        sorted[places[i]] = *change;
        if (i == 0)
            continue;
        sorted[places[i]].parent = places[change->parent];
        if (self.is_tree)
            self.changes.items[change->parent].weight = fmax(self.changes.items[change->parent].weight, change->weight);
    }
    free(places);
    free(self.changes.items);
    self.changes.items = sorted;
    self.changes.capacity = self.changes.count;
    return self;
}

double change_figure(const struct change *change, int side, enum figure figure) {
    return change->rows[side] ? change->rows[side]->of[figure] : 0;
}

double change_of(const struct change *change, enum figure figure) {
    return change_figure(change, NEW, figure) - change_figure(change, OLD, figure);
}

double change_percent(const struct change *change, enum figure figure) {
    return percent_of(change_of(change, figure), change_figure(change, OLD, figure));
}

/* The sum of n calls has n times the variance of one. Ranks that keep in step are no further samples. */
double change_noise_s(const struct change *change) {
    double variance = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct side_row *row = change->rows[side];
        if (!row || change->parent == NONE || row->of[FIGURE_CALLS] < 2 || row->of[FIGURE_THROTTLED] > 0)
            return NAN;
        variance += row->of[FIGURE_CALLS] * row->call_noise_s * row->call_noise_s;
    }
    return NOISE_STANDARD_ERRORS * sqrt(variance);
}

static double most_noise_s(const struct change *change, enum figure figure) {
    return MOST_NOISE_SHARE * fmin(change_figure(change, OLD, figure), change_figure(change, NEW, figure));
}

/* A mean over many ranks hides what happens on one. No rank's variance is more than that of them all. */
bool change_is_noise(const struct comparison *comparison, const struct change *change) {
    double noise_s = change_noise_s(change);
    double rank_count = fmax(comparison->sides[OLD].rank_count, comparison->sides[NEW].rank_count);
    return noise_s <= most_noise_s(change, FIGURE_TIME) && fabs(change_of(change, FIGURE_TIME)) <= noise_s &&
           fabs(change_of(change, FIGURE_SLOWEST)) <=
               fmin(noise_s * sqrt(rank_count), most_noise_s(change, FIGURE_SLOWEST));
}

double change_speedup(const struct change *change) {
    double new_s = change_figure(change, NEW, FIGURE_SLOWEST);
    return change->rows[OLD] && new_s > 0 ? change_figure(change, OLD, FIGURE_SLOWEST) / new_s : NAN;
}

double change_efficiency(const struct comparison *comparison, const struct change *change) {
    return change_speedup(change) * comparison->sides[OLD].rank_count / comparison->sides[NEW].rank_count;
}

const char *change_status(const struct change *change) {
    return !change->rows[OLD] ? "appeared" : !change->rows[NEW] ? "vanished" : "both";
}

double comparison_percent(const struct comparison *comparison) {
    const struct side *sides = comparison->sides;
    return percent_of(sides[NEW].elapsed_s - sides[OLD].elapsed_s, sides[OLD].elapsed_s);
}
