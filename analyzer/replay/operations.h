/* Turns the MPI calls of one rank into operations. A request may pass from one thread to another, and MPI matches in
 * the order in which all threads post. So the calls of a rank with several threads are kept, and come here by time. */
#pragma once

#include "analyzer/replay/replay.h"

/* A call that has ended, or never will. */
struct mpi_call {
    struct call call;
    uint32_t number;    /* as in a point */
    uint16_t flags;     /* for what completes in it */
    uint8_t role;       /* an `enum call_role` */
    bool is_poll;       /* it found nothing, or else is in doubt */
    bool is_in_doubt;   /* another tool's Iprobe: the next call shows whether it found anything */
    bool never_returns; /* the track's records stop in it */
};

/* A call, one of the records that follow it, or a record outside all calls. */
struct mpi_entry {
    union {
        struct mpi_call call;
        struct record record;
    };
    uint32_t context; /* of a record. That comes again for each of CONTEXT_OVERLAP, only to be counted */
    bool is_call, ends_call;
};

/* An operation's place in a stream, where it is filled in as more becomes known. */
struct row_place {
    struct stream *stream; /* NULL if there is none */
    uint64_t index;
};

/* Where a track is among its calls. Start with the track and zeroes. */
struct mpi_thread {
    uint32_t track;
    const struct mpi_call *call; /* NULL outside one */
    struct mpi_call kept;
    struct row_place expected; /* its blocking receive or probe, or MPI_Finalize */
    struct row_place sent;     /* in a call that never returns: the last blocking send, which is `send` */
    struct operation send;
    struct operation doubted; /* without flags if there is none */
    struct tag_sums repeats;  /* from a TALLY_REPEATS until the record that it announces */
    bool has_polled;          /* since the last call that completed a request, a receive or a collective */
};

struct operations;

/* It counts messages and collectives in `contexts`. */
struct operations *operations_begin(struct replay *replay, uint32_t rank, struct contexts *contexts,
                                    struct rank_summary *summary);

void operations_add(struct operations *self, struct mpi_thread *thread, const struct mpi_entry *entry);

/* A call that lay in one context, returned, holds only records of operations, and is no poll. */
struct simple_call {
    const struct record *enter, *leave;
    uint32_t context;
    uint32_t number; /* among the calls that have segments, or NONE */
};

static inline struct mpi_call describe_call(const struct simple_call *call, uint32_t track, uint8_t role) {
    bool has_segments = call->number != NONE;
    return (struct mpi_call){
        {call->enter->time_ticks, call->leave->time_ticks, track, {has_segments ? call->number : call->context}},
        has_segments ? call->number : 0,
        OPERATION_HAS_CALL | (has_segments ? OPERATION_HAS_SEGMENTS : 0),
        .role = role};
}

/* They lie in the window. */
void operations_add_simple(struct operations *self, struct mpi_thread *thread, const struct simple_call *calls,
                           const struct simple_call *end);

/* Adds its streams to the replay's partitions, and frees the rest. */
void operations_end(struct operations *self);
