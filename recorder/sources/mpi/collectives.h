/* What collective operations move, counted as Score-P does, so that other tools show the same sizes: each block once
 * for every rank that it reaches, the sender included unless it works in place. */
#pragma once

#include "formats/base/map.h"
#include "formats/model/record.h"
#include "recorder/sources/mpi/communicators.h"
#include "recorder/sources/mpi/operation.h"

/* The blocks on one side of a call, one for each peer. MPI ignores some of these arguments on some ranks, where they
 * may hold anything. So they are only looked at where they count. */
struct blocks {
    MPI_Count count;
    MPI_Datatype type;
    const void *counts;        /* if they differ: of int or of MPI_Count */
    size_t count_bytes;        /* 0 if they are all `count` */
    const MPI_Datatype *types; /* if they differ */
};

#define SAME(n, datatype) ((struct blocks){.count = (n), .type = (datatype)})
#define EACH(list, datatype) ((struct blocks){.type = (datatype), .counts = (list), .count_bytes = sizeof *(list)})
#define TYPED(list, datatypes) ((struct blocks){.counts = (list), .count_bytes = sizeof *(list), .types = (datatypes)})
#define IN_PLACE(buffer) ((buffer) == MPI_IN_PLACE)

/* Of the block for one peer, and of those for the first `peer_count`. */
uint64_t block_bytes(const struct blocks *blocks, int peer);
uint64_t all_bytes(const struct blocks *blocks, int peer_count);

static inline uint32_t recorded_root(int root) {
    return root == MPI_ROOT ? ROOT_SELF : root == MPI_PROC_NULL ? ROOT_IN_OWN_GROUP : (uint32_t)root;
}

struct operation moves_nothing(const struct communicator *on, enum collective collective);
struct operation moves_from_root(const struct communicator *on, enum collective collective, int root,
                                 struct blocks sent, struct blocks received, bool in_place);
struct operation moves_to_root(const struct communicator *on, enum collective collective, int root, struct blocks sent,
                               struct blocks received, bool in_place);
struct operation moves_among_all(const struct communicator *on, enum collective collective, struct blocks sent,
                                 struct blocks received, bool in_place);
struct operation moves_scattered(const struct communicator *on, enum collective collective, struct blocks results,
                                 bool in_place);
struct operation moves_prefix(const struct communicator *on, enum collective collective, struct blocks block,
                              bool without_own);

static inline void collective_begin(struct call *call) {
    put_untimed(call->thread, SLOT_COLLECTIVE, 0, 0);
}

/* Only after success: a call that was refused is no step in its communicator's sequence of collectives. */
static inline void collective_end(struct call *call, struct operation operation) {
    call_note_end(call);
    record_operation(call, SLOT_COLLECTIVE_DONE, &operation);
}

static inline struct operation describe_creation(MPI_Comm comm) {
    const struct communicator *on = communicator_find(comm);
    return on->id == NONE ? (struct operation){0} : moves_nothing(on, (enum collective)COLLECTIVE_CREATE_HANDLE);
}

/* After all members of `comm` have made a communicator, which may be that one. */
static inline void collective_creation(struct call *call, MPI_Comm comm) {
    struct operation creation = describe_creation(comm);
    if (creation.kind == OPERATION_NONE)
        return;
    collective_begin(call);
    collective_end(call, creation);
}
