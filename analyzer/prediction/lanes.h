/* What the parts of a prediction share. One replay works out several scenarios side by side, each in a lane. The first
 * lane has no change, and so keeps the recorded times. */
#pragma once

#include "analyzer/prediction/prediction.h"

enum { LANE_COUNT = 8 };

#define FOR_LANES(lane) for (int lane = 0; (lane) < LANE_COUNT; (lane)++) /* NOLINT(bugprone-macro-parentheses) */

struct lanes {
    double of[LANE_COUNT];
};

/* What becomes of one tick of a class. */
struct rate {
    struct lanes ticks;
    struct lanes balanced; /* the part of those that is spread evenly */
};

/* One replay's. */
struct rates {
    VECTOR(struct rate) list; /* no two are the same */
    uint32_t **of_classes;    /* by track */
    size_t track_count;
};

/* rates.c. `scenarios` has one for each lane, or NULL. */
struct rates rates_new(const struct scripts *scripts, const struct scenario *const *scenarios);
void rates_free(struct rates *rates);

/* What balancing does to a part of a script, which a ROW_STRETCH_END or ROW_SHARE_END ends. */
struct spreading {
    struct lanes gain; /* for each balanced tick */
    /* A track that has next to none of the work gets its share where it waited in MPI: so much for each tick of that,
     * and for END_WEIGHT at the end, which counts where there is no wait. */
    struct lanes extra;
};

#define END_WEIGHT 0x1p-20

/* balance.c. Gives a stream for each track with those of its parts, or NULL if no scenario balances. */
struct stream **spread_work(const struct scripts *scripts, const struct rates *rates,
                            const struct scenario *const *scenarios);

/* targets.c */

/* A target, worked out for each path and frame. */
struct matcher {
    const struct target *target;
    const struct scripts *scripts;
    uint8_t *paths, *frames;
};

struct matcher matcher_new(const struct scripts *scripts, const struct target *target);
void matcher_free(struct matcher *matcher);

/* Of the class's time in that frame, which for a call is that of its site. */
bool matches(const struct matcher *matcher, const struct work_class *work, uint32_t frame, bool is_sampled,
             bool has_samples);

static inline bool track_has_samples(const struct scripts *scripts, size_t track) {
    return scripts->replay->tracks[track].times.sample_count > 0;
}
