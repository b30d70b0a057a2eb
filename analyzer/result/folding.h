/* What a result says of the time for which the trace has only totals. */
#pragma once

#include <stdbool.h>

#include "formats/base/ticks.h"
#include "formats/base/vector.h"

/* Of one thread in one slice of that time, whatever is selected. */
struct slice_figures {
    struct span span;
    uint64_t compute_ticks, io_ticks, calls, steps;
    double flops;
};

struct slice_list {
    VECTOR(struct slice_figures) list;
};

/* How the selected time lies to the folded time. */
enum fold_effect {
    FOLD_NONE,     /* the trace has none */
    FOLD_APART,    /* they do not meet */
    FOLD_INCLUDED, /* the figures have all its totals */
    FOLD_PRORATED, /* they have a part of them, by its share of the time */
    FOLD_LEFT_OUT, /* the selection was cut to a stretch that has detail */
};

/* All zeroes is that of a trace with detail throughout. */
struct folded_part {
    enum fold_effect effect;
    struct span span;         /* from the first moment at which any thread has only totals, to the last */
    struct slice_list slices; /* of the first thread that has any, among the selected ranks */
    uint32_t slice_location;
    bool lacks_detail; /* it is a profile of a run that ended normally */
};

static inline bool has_totals(const struct folded_part *folded) {
    return folded->effect == FOLD_INCLUDED || folded->effect == FOLD_PRORATED;
}
