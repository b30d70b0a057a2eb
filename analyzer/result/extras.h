/* What is measured per row and rank beyond the quantities. Which of these there are depends on the trace's counters. */
#pragma once

#include <stdbool.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/counters.h"

enum extra_rule {
    EXTRA_SUM,     /* inclusive, as flops are */
    EXTRA_MAX,     /* the largest of the row's instances */
    EXTRA_SETTING, /* the last value that was set for the event in the stage. NAN in a rank's row if there is none */
};

struct extra {
    char *name, *unit;
    enum extra_rule rule;
    enum known_counter known; /* KNOWN_COUNTER_COUNT for the depth of recursion, and for a program's own counter */
};

/* The depth of recursion comes first, then those that spur knows in their order, then the program's own. */
struct extras {
    VECTOR(struct extra) list;
    uint32_t of_known[KNOWN_COUNTER_COUNT]; /* NONE if the trace lacks it */
    uint32_t first_own;
    /* Of the hardware. `cycles` is NONE unless flops were counted too. Those are both NONE if they are the rows' flops.
     */
    uint32_t cycles, counted_flops[2];
};

enum { RECURSION_EXTRA = 0 };

/* Starts the list. */
void extras_init(struct extras *extras);

/* Both give the index. Known ones must be added in their order, and before any other. */
uint32_t extras_add_known(struct extras *extras, enum known_counter known);
uint32_t extras_add_own(struct extras *extras, const char *name, const char *unit);

/* All zeroes, and NAN for settings. The caller frees it. */
double *extras_new_values(const struct extras *extras);

/* Adds the sums, or takes the larger maxima. `more` may be NULL for nothing. */
void extras_fold(const struct extras *extras, enum extra_rule rule, double *values, const double *more);

void extras_free(struct extras *extras);
