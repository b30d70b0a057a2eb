/* Other tools' formats. docs/exports.md says what each holds. */
#pragma once

#include <stdio.h>

#include "analyzer/excerpt/excerpt.h"
#include "analyzer/result/pictures.h"

/* One way to look at a tree. */
struct profile_view {
    const struct call_tree *tree;
    enum metric metric;
    bool is_sum;   /* else the mean over its ranks */
    uint32_t rank; /* NONE unless it is one rank's own */
};

static inline double profile_self(const struct profile_view *view, size_t node, enum metric metric) {
    return view->tree->nodes[node].self[metric] / (view->is_sum ? 1 : view->tree->rank_count);
}

/* "mean over 4 ranks", with what was selected. The caller frees it. */
char *profile_ranks_text(const struct result *result, const struct profile_view *view);

void export_folded(FILE *out, const struct profile_view *view);

/* The first view is the one that opens. */
void export_speedscope(FILE *out, const struct result *result, const struct profile_view *views, size_t count);

/* It has all of the tree's metrics, and the view's comes first. */
void export_callgrind(FILE *out, const struct result *result, const struct profile_view *view);

/* The excerpt must have arrows. */
void export_perfetto(FILE *out, const struct result *result, const struct excerpt *excerpt);
