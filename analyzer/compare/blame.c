/* Finds the row that a change is really about. Which event lies in which comes from the call paths. Saved summaries
 * have none, so between two of those an event counts as inside another where its times fit. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/compare/comparison.h"
#include "formats/base/must.h"

enum { MOST_EVENTS_WEIGHED = 100 };

static double inner_s(const struct change *change, int side) {
    return change_figure(change, side, FIGURE_TIME) - change_figure(change, side, FIGURE_SELF);
}

static bool fits_inside(const struct change *inner, const struct change *outer) {
    const double rounding = 1 + 1e-9;
    return inner->parent == outer->parent && change_figure(inner, OLD, FIGURE_TIME) <= inner_s(outer, OLD) * rounding &&
           change_figure(inner, NEW, FIGURE_TIME) <= inner_s(outer, NEW) * rounding;
}

/* False if the side's paths have most of the inner one's time elsewhere. */
static bool may_lie_inside(const struct side *side, const char *inner, const char *outer) {
    enum { BELOW_OUTER = 1, BELOW_INNER = 2 };
    uint8_t *places = must_allocate(side->paths.count, 1);
    double balance_s = 0;
    for (size_t i = 1; i < side->paths.count; i++) {
        const struct side_row *path = &side->paths.items[i];
        uint8_t above = places[path->parent];
        places[i] = above | (strcmp(path->name, outer) == 0 ? BELOW_OUTER : 0) |
                    (strcmp(path->name, inner) == 0 ? BELOW_INNER : 0);
        if (places[i] & ~above & BELOW_INNER)
            balance_s += above & BELOW_OUTER ? path->of[FIGURE_TIME] : -path->of[FIGURE_TIME];
    }
    free(places);
    return balance_s >= 0;
}

/* Only one run has the inner event, and in the other most of the outer one's self time stands in its place. So the time
 * has mainly got another name. */
static bool is_carved_from(const struct change *inner, const struct change *outer) {
    int with = inner->rows[NEW] ? NEW : OLD;
    return !inner->rows[!with] && outer->rows[!with] &&
           2 * change_figure(outer, with, FIGURE_SELF) < change_figure(outer, !with, FIGURE_SELF) &&
           2 * (inner_s(outer, with) - inner_s(outer, !with)) > change_figure(inner, with, FIGURE_TIME);
}

static bool explains(const struct change *inner, const struct change *outer) {
    double inner_change = change_of(inner, FIGURE_TIME);
    double outer_change = change_of(outer, FIGURE_TIME);
    return inner_change * outer_change > 0 && 2 * fabs(inner_change) > fabs(outer_change) &&
           2 * fabs(change_of(outer, FIGURE_SELF)) < fabs(outer_change) + fabs(inner_change);
}

struct suspect {
    struct change *change;
    bool is_carved;
};

static int compare_weights(const void *left, const void *right) {
    const struct change *a = ((const struct suspect *)left)->change;
    const struct change *b = ((const struct suspect *)right)->change;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a, b);
}

static int compare_lengths(const void *left, const void *right) {
    const struct change *a = ((const struct suspect *)left)->change;
    const struct change *b = ((const struct suspect *)right)->change;
    double a_s = change_figure(a, OLD, FIGURE_TIME) + change_figure(a, NEW, FIGURE_TIME);
    double b_s = change_figure(b, OLD, FIGURE_TIME) + change_figure(b, NEW, FIGURE_TIME);
    return a_s != b_s ? COMPARE(a_s, b_s) : COMPARE(a, b);
}

static void put_after(struct change *follower, const struct change *leader) {
    follower->weight = fmin(follower->weight, nextafter(leader->weight, 0));
}

/* The short ones come first, so what may lie inside an event has been weighed before it. */
static void weigh(const struct side *sides, struct suspect *suspects, size_t count) {
    for (struct suspect *outer = suspects; outer < suspects + count; outer++) {
        for (struct suspect *inner = suspects; inner < outer; inner++) {
            bool is_carved = is_carved_from(inner->change, outer->change);
            if (inner->is_carved || !fits_inside(inner->change, outer->change) ||
                !(is_carved || explains(inner->change, outer->change)) ||
                !may_lie_inside(&sides[OLD], inner->change->name, outer->change->name) ||
                !may_lie_inside(&sides[NEW], inner->change->name, outer->change->name))
                continue;
            inner->is_carved = is_carved;
            put_after((is_carved ? inner : outer)->change, (is_carved ? outer : inner)->change);
        }
    }
}

void blame_events(struct comparison *comparison) {
    struct suspect *suspects = must_allocate(comparison->changes.count, sizeof *suspects);
    size_t count = 0;
    for (size_t i = 0; i < comparison->changes.count; i++)
        if (comparison->changes.items[i].depth == 2)
            suspects[count++].change = &comparison->changes.items[i];
    sort_items(suspects, count, sizeof *suspects, compare_weights);
    count = count < MOST_EVENTS_WEIGHED ? count : MOST_EVENTS_WEIGHED;
    sort_items(suspects, count, sizeof *suspects, compare_lengths);
    weigh(comparison->sides, suspects, count);
    free(suspects);
}

/* A row's first child has its largest change. */
static const struct change *culprit_in_tree(const struct change *change, const struct change *end) {
    while (change + 1 < end && change[1].depth > change->depth && !is_carved_from(change + 1, change) &&
           (explains(change + 1, change) ||
            (change->depth == 0 && fabs(change_of(change + 1, FIGURE_TIME)) > fabs(change_of(change, FIGURE_SELF)))))
        change++;
    return change;
}

/* A stage's self time is what lies in no event. */
static const struct change *culprit_in_table(const struct change *change, const struct change *end) {
    const struct change *stage = NULL;
    for (; change < end && change->depth < 2; change++)
        if (change->depth == 1 &&
            (!stage || fabs(change_of(change, FIGURE_SELF)) > fabs(change_of(stage, FIGURE_SELF))))
            stage = change;
    return change == end || (stage && fabs(change_of(stage, FIGURE_SELF)) > change->weight) ? stage : change;
}

const struct change *comparison_culprit(const struct comparison *comparison) {
    const struct change *first = comparison->changes.items;
    const struct change *culprit =
        (comparison->is_tree ? culprit_in_tree : culprit_in_table)(first, first + comparison->changes.count);
    return culprit && (change_of(culprit, FIGURE_TIME) != 0 || change_of(culprit, FIGURE_SELF) != 0) ? culprit : NULL;
}
