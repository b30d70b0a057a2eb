/* Joins a thread's samples to its records, so that each has a context. Between them lie probes: moments of the wall
 * clock, at which the calls before and after say roughly what code ran. They stand in where there are no samples. */
#pragma once

#include "analyzer/replay/replay.h"

/* A sample or a probe. They are in the order of their ends. */
struct observation {
    struct span span; /* of a probe: between the two records around it. A sample's is empty */
    uint64_t weight_ticks;
    uint32_t context; /* of its track */
    uint32_t place;   /* of a sample: its calling context. NONE for a probe */
    /* The frame of the call that it is in, or else that which the calls around it share; or NONE. In the stream it is
     * the callers of the last call so far. */
    uint32_t frame;
    bool is_in_call;
    bool is_call; /* only in the stream: this is no observation, but has the callers of the call that came next */
};

/* Gives a track's observations one by one. Start with its code, its stream's slice and zeroes. */
struct observations {
    const struct code *code;
    struct reader rows, ahead;
    struct map shared; /* by two calls' callers: their frame plus 1 */
};

bool observations_next(struct observations *self, struct observation *observation);
void observations_close(struct observations *self);

/* Makes them, while the track is replayed. */
struct observing;

struct observing *observing_begin(struct replay *replay, uint32_t track, uint64_t first_ticks);

/* When the next is due. */
uint64_t observing_due_ticks(const struct observing *self);

/* Of the records that have been replayed since the last call of this. */
void observing_pass(struct observing *self, const struct record *first, const struct record *end);

/* Takes all that are due before the end of the span, through which the track was in that context. */
void observing_take(struct observing *self, struct span span, const struct contexts *contexts, uint32_t context,
                    bool is_in_file_fold);

/* The track has had only totals until then. */
void observing_pass_slice(struct observing *self, uint64_t until_ticks);

/* A fold begins then: of calls on files, or of what threads do. */
void observing_note_fold(struct observing *self, uint64_t ticks, bool is_of_threads);

/* The frame of the last sample, if that came after the first time and within a second of the other; and that of the
 * last call. Either may be NONE. */
uint32_t observing_last_frame(const struct observing *self, uint64_t since_ticks, uint64_t now_ticks);
uint32_t observing_last_call(const struct observing *self);

/* Adds the estimates to the track's contexts, unless those are NULL, and frees the rest. NULL is allowed. */
void observing_end(struct observing *self, struct contexts *contexts);

/* Adds those of the rank's threads that have only samples. */
void estimate_other_threads(struct replay *replay, size_t rank, struct contexts *contexts);

/* The time that samples may stand for at most, on a thread that was that often without a core. */
static inline double most_sampled_ticks(double ticks, double variance, double queued_share) {
    const double unseen_share = 0.03; /* of interrupts, and of the host of a virtual machine */
    return (ticks + 2 * __builtin_sqrt(variance)) * (1 + queued_share + unseen_share);
}
