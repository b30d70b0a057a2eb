/* Replays one rank, on its own and streaming. Ranks can be replayed side by side. */
#pragma once

#include "analyzer/match/post.h"
#include "analyzer/replay/contexts.h"
#include "analyzer/replay/settings.h"
#include "analyzer/result/endings.h"
#include "formats/model/trace.h"

/* What a rank's replay leaves for the passes. Its operations are in the post. */
struct replayed {
    struct shelf shelf;
    struct stream *fragments; /* of `struct fragment` */
    uint32_t shared_call_count;
    uint32_t location_count;
    uint64_t first_ticks, last_ticks, flush_ticks;
    uint64_t step_count;
    bool has_events, has_mpi, has_petsc;
    struct sent_messages sent; /* only where waits are explained */
    struct matching unmatchable;
    struct findings findings;
    struct outcome outcome;
    struct settings settings;
};

/* The replay of a rank's locations of one kind, while it is under way. */
struct merge;

struct merge *replay_begin(const struct trace *trace, const struct vocabulary *vocabulary, struct post *post,
                           uint32_t rank, enum location_kind kind, struct replayed *replayed);

/* Replays all that the cursors give. Where the trace is followed, call it again after that has grown. */
void replay_advance(struct merge *merge);

/* Fills `replayed`, and frees the merge. Fails only where the trace passes one of spur's limits. Free `replayed` even
 * then. */
bool replay_end(struct merge *merge, struct error *error);

/* From a follower to the leader, which borrows the shelf and gets no fragments. */
void replayed_lend(struct replayed *replayed, struct spool *spool, struct wire *wire);

void replayed_free(struct replayed *replayed);
