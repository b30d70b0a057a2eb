/* One rank's sends, receives and collectives: counts them in their contexts, and posts them for matching. */
#pragma once

#include "analyzer/match/post.h"
#include "analyzer/replay/contexts.h"
#include "analyzer/replay/requests.h"
#include "formats/base/must.h"

struct completion {
    struct posted posted;
    uint32_t slot;
};

struct blocking_send {
    struct posted posted;
    uint32_t slot, communicator, receiver, tag;
};

/* The outermost MPI call that a thread is in, or else the last one. */
struct open_call {
    uint32_t location;
    struct thread_log *log;
    bool open;
    uint8_t role;       /* an `enum call_role` */
    bool has_records;   /* other than Enter and Leave */
    bool found_nothing; /* it is a poll */
    bool was_polling;   /* the last call that ended was a poll */
    uint32_t number;    /* among the thread's calls */
    uint64_t begin_ticks, slots_before;
    VECTOR(struct completion) completed;
    VECTOR(struct fragment) fragments;
    struct posted expected;    /* the place of its blocking receive or probe; without a stream if there is none */
    struct blocking_send sent; /* its last one; without a stream if there is none */
    struct call_span doubted;  /* another tool's Iprobe, until the next call shows whether it found anything */
};

/* A record of the OPEN kinds. */
struct open_note {
    struct record record;
    uint32_t location;
};

/* A peer as records name it, with what was looked up for it. */
struct route {
    uint32_t communicator, peer, rank;
    struct stream *sends; /* NULL if the rank is NONE, or for a sender */
};

enum { KNOWN_ROUTES = 16 };

struct traffic {
    struct post *post;
    struct contexts *contexts;
    uint32_t rank;
    struct span window;
    bool infers_polls; /* the trace does not mark them */
    struct stream *receives, *collectives, *fragments;
    struct outbox sends;
    struct verdicts polls;
    struct sent_messages *sent; /* NULL unless waits are explained */
    struct request_table requests;
    VECTOR(struct open_note) open_notes;
    struct route receivers[KNOWN_ROUTES], senders[KNOWN_ROUTES]; /* the latest, by peer */
    uint32_t shared_call_count;
    struct matching unmatchable;
};

void traffic_init(struct traffic *traffic, struct post *post, struct contexts *contexts, uint32_t rank,
                  struct sent_messages *sent);

/* Any record of a message, a request or a collective. */
void traffic_record(struct traffic *traffic, struct open_call *call, uint32_t context, const struct record *record);

/* Posts all streams but `fragments`, which passes to the caller, and frees the rest. */
void traffic_finish(struct traffic *traffic);

/* The rest is for calls.c and open_requests.c. */

/* After the last record of all threads. */
void traffic_settle_open_requests(struct traffic *traffic);

/* These write member by member: copying a struct that was just put together stalls the processor, which took a tenth of
 * an analysis. */

/* An operation that starts in the call, or else at that time. It is not real until it is identified. */
static inline struct posted take_place(struct stream *stream, const struct open_call *call, uint64_t time_ticks) {
    struct operation *operation = memset(stream_append(stream), 0, sizeof *operation);
    operation->start.ticks = call->open ? call->begin_ticks : time_ticks;
    operation->start.location = call->location;
    operation->start.call = call->open ? call->number : NONE;
    return (struct posted){stream, stream->count - 1};
}

void identify_spilled(struct posted posted, struct operation operation);

static inline void identify(struct posted posted, uint32_t communicator, uint32_t peer, uint32_t tag, uint8_t code,
                            unsigned flags) {
    struct operation *operation = stream_in_memory(posted.stream, posted.index);
    if (__builtin_expect(!operation, 0)) {
        identify_spilled(
            posted, (struct operation){
                        .communicator = communicator, .peer = peer, .tag = tag, .code = code, .flags = (uint8_t)flags});
        return;
    }
    operation->communicator = communicator;
    operation->peer = peer;
    operation->tag = tag;
    operation->code = code;
    operation->flags = (uint8_t)flags;
}

static inline void identify_as(struct posted posted, const struct operation *operation) {
    identify(posted, operation->communicator, operation->peer, operation->tag, operation->code, operation->flags);
}

/* The operation completes in this call. Gives its slot. */
static inline uint32_t complete(struct open_call *call, struct posted posted) {
    if (!posted.stream || !call->open)
        return 0;
    *MUST_ADD(&call->completed) = (struct completion){posted, (uint32_t)++call->log->slot_count};
    return (uint32_t)call->log->slot_count;
}

/* A rank of the trace, or NONE if the record names none. */
uint32_t traffic_peer(struct traffic *traffic, const struct record *record);

/* Posts a collective or fence that completes, or would, in this call. Gives it with its slot, which is 0 if it has no
 * partners to match. */
struct operation traffic_join(struct traffic *traffic, struct open_call *call, const struct record *record,
                              unsigned flags);
