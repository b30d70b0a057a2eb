/* What passes from the replay to matching, and from matching back to the ranks that waited. */
#pragma once

#include <stddef.h>

#include "analyzer/result/quantities.h"
#include "formats/model/definitions.h"
#include "formats/model/record.h"

/* The place of a call is its context, or else this plus the index of its first fragment (contexts.h). */
#define FRAGMENTED 0x80000000U

/* The MPI call in which an operation completed, and so may have waited. All zeroes if there is none. */
struct call_span {
    uint64_t begin_ticks, end_ticks;
    uint32_t place;
    uint32_t shared;   /* 0, or the call's number among the rank's calls that completed several */
    uint32_t location; /* its thread */
    uint32_t slot;     /* counts the operations that the thread completed, from 1 */
};

/* The entry into the call that started an operation. */
struct arrival {
    uint64_t ticks; /* 0 if a pause left that out */
    uint32_t location;
    uint32_t call; /* counts the thread's MPI calls. NONE outside one */
};

/* The codes of these among the collectives. */
enum { COLLECTIVE_FINALIZE = COLLECTIVE_CREATE_HANDLE + 1, COLLECTIVE_FENCE };

enum operation_flag {
    OPERATION_REAL = 1 << 0, /* not set if it was cancelled, or if it never completed and so is not known */
    OPERATION_BLOCKING = 1 << 1,
    OPERATION_SYNCHRONOUS = 1 << 2, /* a send that cannot complete before its receive is posted */
    OPERATION_PROBE = 1 << 3,       /* among the receives. Its peer is NONE if the trace does not say what it found */
    OPERATION_AWAITED = 1 << 4,     /* its call never returned */
    OPERATION_OPEN = 1 << 5,        /* a receive that never completed, as it was posted: its peer and tag may be NONE */
    OPERATION_SKIPPED = 1 << 6,     /* a pause left it out. It only keeps its place, and has no time */
};

/* Of a record outside all MPI calls. spur writes such an end only so that the request's place is filled. */
static inline bool ends_in_pause(const struct definitions *definitions, const struct record *record) {
    return (record->kind == RECORD_IRECV_DONE || record->kind == RECORD_ICOLLECTIVE_DONE) &&
           definitions_are_spurs(definitions);
}

/* A send, a receive or a collective. Streams of them are in the order in which they were started. */
struct operation {
    struct call_span call;
    struct arrival start;
    uint32_t communicator; /* of a fence, the window */
    uint32_t peer;         /* a rank of the trace: a receive's sender, or a collective's root (else NONE) */
    union {
        uint32_t tag;
        uint32_t source_count; /* of a neighbourhood collective, which has a slot for each */
    };
    uint8_t code;
    uint8_t flags;
    uint16_t padding;
};

/* A lower bound on how long a call waited. Waits start with their call, so those of one call overlap. */
struct wait {
    uint64_t begin_ticks, ticks;
    uint32_t place, shared;
    uint32_t pattern;
    uint32_t is_sum; /* of many calls in that place, each cut to the window. It has no beginning */
};

/* What a call cannot end before, even on an instant network: the actor reaching that step. An actor is a thread, whose
 * steps are its MPI calls, or a junction (post.h). */
struct need {
    uint32_t actor, step;
};

#define NO_NEED ((struct need){UINT32_MAX, UINT32_MAX})

/* A step of a junction. It is reached once its need is met and, unless it is the first, the step before it. */
struct joint {
    struct need need;
    uint32_t is_first;
};

/* What matching found for one slot. */
struct link {
    uint64_t until_ticks; /* the call waited until then, if it lasted that long */
    uint32_t culprit;     /* the thread that ended the wait, or NONE */
    uint32_t location, slot;
    struct need need;
    uint32_t sequence, ordinal; /* of a blocking collective; otherwise the sequence is NONE */
};

/* Is told of all that matches. Unless it takes any order, it is called by one thread, in an order that depends on the
 * trace alone. */
struct observer {
    void *self; /* NULL for no observer */
    void (*see_message)(void *self, const struct operation *send, const struct operation *receive);
    /* The rest is optional. This gets a part for each member, which is all zeroes for one that never came. */
    void (*see_collective)(void *self, const struct operation *parts, size_t count);
    void (*see_cancelled)(void *self, const struct operation *send);
    void (*see_unmatched)(void *self, const struct operation *operation, bool is_send);
    bool takes_any_order;
};
