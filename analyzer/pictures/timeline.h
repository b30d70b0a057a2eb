/* The timeline, from the same histories that explain the waits. */
#pragma once

#include "analyzer/passes/waits.h"
#include "analyzer/result/pictures.h"

struct arrow_picker {
    const struct replay *replay;
    struct timeline *timeline;
    pthread_mutex_t lock;
};

struct observer pick_arrows(struct arrow_picker *picker, const struct replay *replay, struct timeline *timeline);

/* Together, after linking. */
void share_arrows(struct arrow_picker *picker);

/* Once the flame graph has its frames, and the critical path is walked. */
void draw_timeline(struct waiting *waiting, const struct result *result, struct pictures *pictures);

/* The rest is for timeline.c. */
struct drawing {
    const struct replay *replay;
    struct parts segments; /* by track */
    const struct result *result;
    struct timeline *timeline;
    uint32_t *frame_of_path; /* its own, or that of its nearest caller that has one */
    size_t frame_count;
    uint32_t *lane_of_location; /* or NONE */
};

/* False, with the lanes left empty, if they would have more than MOST_RUNS. */
bool fill_lanes_exactly(const struct drawing *drawing);
void fill_lane_by_columns(const struct drawing *drawing, struct lane *lane);
