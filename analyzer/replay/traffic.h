/* One rank's sends, receives and collectives: counts them in their contexts, and posts them for matching. */
#pragma once

#include "analyzer/match/post.h"
#include "analyzer/replay/contexts.h"

/* An operation's place in a stream, where it is filled in as more becomes known. */
struct posted {
    struct stream *stream;
    uint64_t index;
};

/* The outermost MPI call that a thread is in. */
struct open_call {
    bool open;
    uint64_t begin_ticks;
    VECTOR(struct posted) completed;
    VECTOR(struct fragment) fragments;
    struct posted expected; /* the place of its blocking receive; without a stream if there is none */
};

struct unfinished_request {
    struct posted posted;
    uint8_t kind;     /* of the record that started it */
    uint32_t context; /* where it started; in a free entry, the next free one */
    uint64_t bytes;
};

struct traffic {
    struct post *post;
    struct contexts *contexts;
    uint32_t rank;
    struct stream *receives, *collectives, *fragments;
    struct outbox sends;
    struct map requests_by_id, peers_by_communicator;
    VECTOR(struct unfinished_request) requests;
    uint32_t first_free_request;
    uint32_t shared_call_count;
    struct matching unmatchable;
};

void traffic_init(struct traffic *traffic, struct post *post, struct contexts *contexts, uint32_t rank);

/* Any record of a message, a request or a collective. */
void traffic_record(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record);

void traffic_finalize(struct traffic *traffic, struct open_call *call);

/* A blocking receive is posted when its call begins, but recorded when it ends. Another thread may post in between. */
void traffic_expect_receive(struct traffic *traffic, struct open_call *call);

/* The call ends, in the given context. */
void traffic_end_call(struct traffic *traffic, struct open_call *call, uint32_t context, uint64_t end_ticks);

/* Posts all streams but `fragments`, which passes to the caller, and frees the rest. */
void traffic_finish(struct traffic *traffic);
