/* The repair of the hosts' clocks, which takes one or more rounds of the analysis. The first only counts violations,
 * and is the last if the clocks were measured and there are none. Otherwise the second gathers bounds, and the third
 * runs on corrected times. While violations remain that a new fit would mend, a few more follow. A round that is not
 * the last stops after linking. */
#pragma once

#include "analyzer/clocks/bounds.h"

struct repair {
    struct host_clocks clocks; /* without hosts if the trace has only one */
    const struct trace *source;
    struct trace *corrected; /* of this round, or NULL */
    struct survey survey;
    enum survey_mode mode;
    bool is_settled; /* the last round has run */

    /* The rest is the leader's. */
    bool is_last; /* whatever this round finds */
    unsigned round;
    struct bounds bounds;
    struct clock_map *best; /* of the earlier rounds' corrections */
    uint64_t count_to_beat; /* of violations */
};

/* Unless it `corrects`, there is one round, which counts. */
void repair_init(struct repair *self, const struct trace *source, bool corrects);

/* Leaves the clocks to the result, and frees the rest. */
void repair_finish(struct repair *self, struct result *result);

/* Together. Gives the trace for this round to read, which lasts until the next. */
const struct trace *repair_begin_round(struct repair *self);

/* Gives the observer for this round's linkers, which passes all on to that one. */
struct observer repair_observe(struct repair *self, struct observer next);

/* Together, after linking. Gives `is_settled`. If that is false, nothing more may be read in this round. */
bool repair_review(struct repair *self, struct replay *replay);
