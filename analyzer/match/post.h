/* What passes from the replay to matching, and from matching back to the ranks that waited. */
#pragma once

#include "analyzer/exchange/mail.h"
#include "analyzer/result/result.h"
#include "formats/model/definitions.h"
#include "formats/model/record.h"

/* The MPI call in which an operation completed, and so may have waited. */
struct call_span {
    uint64_t begin_ticks, end_ticks; /* both 0 if there is none */
    uint32_t place;                  /* only the rank's own passes know what this means */
    uint32_t shared;                 /* 0, or the call's number among the rank's calls that completed several */
};

/* The code of MPI_Finalize among the collectives. */
enum { COLLECTIVE_FINALIZE = COLLECTIVE_COUNT };

/* A send, a receive or a collective. Streams of them are in the order in which they were started. */
struct operation {
    struct call_span call;
    uint64_t start_ticks; /* when the call that started it was entered */
    uint32_t communicator;
    uint32_t peer; /* a rank of the trace: a receive's sender, or a collective's root (else NONE) */
    uint32_t tag;
    uint8_t code;
    bool blocking;
    bool real; /* false if it was cancelled, or if it never completed and so is not known */
    uint8_t padding;
};

/* A lower bound on how long a call waited. Waits start with their call, so those of one call overlap. */
struct wait {
    uint64_t begin_ticks, ticks;
    uint32_t place, shared;
    uint64_t pattern;
};

/* The sequences in which the k-th collective of each member belongs together. MPI never matches a blocking collective
 * with a non-blocking one, so each communicator has two, which keeps a lost record in one from upsetting the other.
 * After them comes one per MPI job, for MPI_Finalize. */
static inline size_t sequence_of(uint32_t communicator, bool blocking) {
    return 2 * (size_t)communicator + blocking;
}

static inline size_t finalize_sequence(const struct definitions *definitions, size_t job) {
    return 2 * definitions->communicators.count + job;
}

struct post {
    const struct definitions *definitions;
    struct spool spool;
    struct mail sends;       /* a box per receiving rank, with a letter per sender */
    struct mail receives;    /* a box per rank, with its own letter */
    struct mail collectives; /* a box per sequence, with a letter per member */
    struct mail waits;       /* a box per rank */
    VECTOR(struct group) jobs;
    uint32_t *job_of_rank; /* NONE for a process outside MPI */
};

void post_init(struct post *post, const struct definitions *definitions, size_t budget_bytes);
void post_free(struct post *post);

/* Adds a wait that ends at `until_ticks`, or with its call. Makes the stream when it is first needed. */
void post_wait(struct post *post, struct stream **waits, const struct call_span *call, uint64_t until_ticks,
               enum pattern pattern);

/* Each of these takes the letters in one box, and posts waits. Boxes can be worked on side by side. */
void match_messages(struct post *post, uint32_t receiver, struct matching *matching);
void match_collectives(struct post *post, size_t sequence, struct matching *matching);
