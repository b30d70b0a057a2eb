/* What the parts of the folding share. */
#pragma once

#include "formats/journal/folding.h"

enum { MOST_REQUEST_SLOTS = 4 };

/* Of the instances that began in a path, and have ended. */
struct instances {
    uint64_t count, ticks;
    unsigned __int128 squared_ticks;
    uint64_t shortest_ticks, longest_ticks, longest_began_ticks;
    double squared_flops;
};

/* With what it has had since the last slice. */
struct live_path {
    struct folded_path path;
    uint32_t first_child, next_sibling; /* guesses, or 0 */
    bool is_touched;
    uint64_t self_ticks;
    struct instances whole;
    double flops;
    struct traffic traffic;
};

enum frame_flag {
    FRAME_IS_FOLD = 1,
    FRAME_HAS_FILE = 2,
    FRAME_HAS_MESSAGES = 4,
    FRAME_IS_STAGE = 8,
    FRAME_IS_NOTHING = 16, /* a push of a bad handle, which still takes its pop */
    FRAME_HAS_MOVED = 32,  /* it has outlived an event around it */
};

/* The members after `begin_flops` count only with their flags. */
struct folding_frame {
    uint32_t path, home; /* the latter is where it began */
    uint32_t region, flags;
    uint64_t begin_ticks;
    double begin_flops;
    uint64_t fold[FOLD_SLOT_COUNT];
    uint32_t file, file_detail;
    uint64_t own_ticks; /* of a stage, without the stages inside it */
    double own_flops;
};

/* A request that began since the folding did. */
struct folded_request {
    uint32_t tags[MOST_REQUEST_SLOTS], slot_count; /* of its start. The count is 0 once it has ended */
    uint32_t path;
    uint64_t values[MOST_REQUEST_SLOTS], key;
};

struct folded_team {
    uint32_t team;
    bool is_master;
    bool is_kept; /* its start is, and so its end must be */
};

enum { MOST_CARRIED_SLOTS = 1024 };

struct folding {
    const struct folding_names *names;
    uint64_t time_mask, first_ticks, now_ticks;
    bool is_of_samples, has_begun, has_failed;

    VECTOR(struct live_path) paths;
    struct map by_key;
    VECTOR(uint32_t) touched;
    VECTOR(struct folding_frame) frames; /* the first stands for all that was open before */
    double flops;
    uint64_t fold[FOLD_SLOT_COUNT]; /* for the next Enter, if it has calls */
    uint64_t stage_since_ticks;
    double stage_since_flops;
    size_t kept_count; /* of the slices that were ended by a record which is kept */

    VECTOR(struct folded_team) teams;
    uint32_t idle_region, fork_region, last_team;
    bool knows_idleness, has_thread_end;
    uint64_t thread;

    VECTOR(struct folded_request) requests; /* in the order of their starts */
    struct map request_places;
    struct slot_list lone_records; /* that are said only once, or end requests from before the folding */

    struct time_slice slice;
    VECTOR(struct time_slice) slices;
    struct slot_list ending;
    uint32_t carried_tags[MOST_CARRIED_SLOTS], carried_count;
    uint64_t carried_values[MOST_CARRIED_SLOTS];
};

static inline struct folding_frame *folding_top(const struct folding *self) {
    return &self->frames.items[self->frames.count - 1];
}

static inline struct live_path *folding_current(const struct folding *self) {
    return &self->paths.items[folding_top(self)->path];
}

static inline void folding_tally(struct folding *self, struct path_tally tally) {
    self->has_failed |= !time_slice_add(&self->slice, &tally);
}

/* folded_operations.c */

/* For a record of MPI or on a file, of which so many slots are at hand. */
void fold_operation(struct folding *self, const uint32_t *tags, const uint64_t *values, size_t left);

/* Before the frame of a call that had files ends. */
void fold_end_file_call(struct folding *self, const struct folding_frame *frame);

/* Adds to the ending: the sends that are open, the end of the last slice, and then the other requests. */
void fold_open_requests(struct folding *self);
