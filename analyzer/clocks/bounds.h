/* What matched messages and collectives say about the hosts' clocks. Each says that a moment on one host came no later
 * than a moment on another. A survey watches the linkers, counts where the clocks deny that, and can keep the tightest
 * of these bounds. What it keeps depends on the trace alone, and does not grow with its length. */
#pragma once

#include "analyzer/link/link.h"

/* What is known of the true time between a bound's two moments. */
enum bound_evidence {
    EVIDENCE_ORDER,   /* only that it is not negative */
    EVIDENCE_AWAITED, /* the later call seems to have waited for the earlier, and then ends about when that does */
    EVIDENCE_MEETING, /* both are in a collective that none leaves before all have come, and so leave about together */
    BOUND_EVIDENCE_COUNT
};

/* Its times are by each host's own clock. */
struct bound {
    uint64_t sent_ticks, arrived_ticks;
    uint64_t sending_ticks, receiving_ticks; /* the lengths of the two calls */
    uint64_t transfer_ticks;                 /* what the operation takes when nobody is late */
    uint32_t sender, receiver;               /* hosts */
    uint32_t evidence;
};

struct bounds {
    VECTOR(struct bound) list;
};

enum survey_mode {
    SURVEY_COUNTS,
    SURVEY_PARTNERS, /* keeps bounds for each of a few partners of a host, whose clocks have nothing in common */
    SURVEY_HOSTS     /* the clocks nearly agree, so a host's tightest bounds are kept whoever the partner is */
};

struct survey {
    const struct definitions *definitions;
    const struct host_clocks *clocks; /* whose corrections the linkers' times have */
    enum survey_mode mode;
    struct observer next;
    struct violations violations;
    size_t period_count;
    struct host_survey *hosts;
};

/* Gives the observer for the linkers, which also tells `next` of all that it sees. Unless it only counts, the hosts
 * must have their spans. */
struct observer survey_begin(struct survey *self, const struct definitions *definitions,
                             const struct host_clocks *clocks, enum survey_mode mode, struct observer next);

/* Together, after linking: all get the violations, and the leader adds what was kept to its bounds. */
void survey_finish(struct survey *self, struct store *store, struct bounds *bounds);

/* All zeroes is allowed. */
void survey_free(struct survey *self);
