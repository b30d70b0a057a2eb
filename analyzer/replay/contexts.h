/* A context is all that decides where a moment of a thread's time is counted: its call path, the stage in which each
 * open instance began, and the stage that the thread follows. The replay only adds to the current context. Both the
 * tree and the table are sums of contexts, which is why they agree. */
#pragma once

#include "analyzer/exchange/stream.h"
#include "analyzer/replay/vocabulary.h"
#include "analyzer/result/quantities.h"

enum { MAX_CONTEXTS = (1 << 24) - 1 };

/* Of the instances that began in a context. */
struct moments {
    uint128 squared_ticks;
    uint64_t ticks;
    double squared_flops;
    struct spread spread;
};

static inline void moments_add(struct moments *moments, uint64_t ticks, double flops, struct instant began) {
    moments->squared_ticks += (uint128)ticks * ticks;
    moments->ticks += ticks;
    if (flops != 0)
        moments->squared_flops += flops * flops;
    spread_add(&moments->spread, ticks, began);
}

struct context {
    uint64_t self_ticks, calls;
    struct moments whole;
    uint32_t current_stage;
    uint8_t activity, role;
    bool outermost; /* no instance further out is in the same row of the table */

    uint32_t parent; /* an earlier context; NONE for a root */
    uint32_t region; /* NONE for a root */
    uint32_t stage;  /* in which the instance began. For a root, the stage that the thread follows */
    uint32_t outer;  /* the nearest context further out that is an outermost event, or NONE */

    /* What happened while this was the current context. */
    double flops;
    uint64_t sends, recvs, bytes_sent, bytes_received, collectives, reductions, collective_bytes;
    uint64_t sync_ticks;
    double *extras; /* NULL while all are 0. Maxima are of the instances that began here */
    uint16_t extra_count;

    uint16_t recursion;             /* how many instances of its row are open, with its own */
    uint64_t unfinished, throttled; /* parts of `calls` */
    struct moments exclusive;       /* of a stage: without the stages pushed inside it */
};

struct contexts {
    VECTOR(struct context) list;
    struct map by_key;
};

/* A call that lay in several contexts is a run of these, the last of which ends with the call. */
struct fragment {
    uint64_t end_ticks;
    uint64_t context;
};

/* NONE when there are MAX_CONTEXTS already. */
uint32_t contexts_add(struct contexts *contexts, const struct vocabulary *vocabulary, uint32_t parent, uint32_t region,
                      uint32_t stage);

/* Contexts and regions have 24 bits each, and NONE becomes the one value that neither uses. */
static inline uint64_t context_key(uint32_t parent, uint32_t region, uint32_t stage) {
    return (uint64_t)parent << 40 | (uint64_t)(region & 0xFFFFFF) << 16 | stage;
}

static inline uint32_t contexts_find(struct contexts *contexts, const struct vocabulary *vocabulary, uint32_t parent,
                                     uint32_t region, uint32_t stage) {
    uint32_t found = map_get(&contexts->by_key, context_key(parent, region, stage));
    return found != NONE ? found : contexts_add(contexts, vocabulary, parent, region, stage);
}

void contexts_free(struct contexts *contexts);

/* A rank's contexts between the phases, where they can spill. All zeroes is empty. */
struct shelf {
    struct stream *contexts, *bins; /* the second has the extras too */
};

/* Replaces what is on the shelf, and frees the contexts. */
void contexts_shelve(struct contexts *contexts, struct spool *spool, struct shelf *shelf);

/* A copy that cannot be added to. Free it with contexts_free. */
struct contexts contexts_unshelve(const struct shelf *shelf);

void shelf_free(struct shelf *shelf);
