/* The sizes of collective operations. */
#include "recorder/sources/mpi/collectives.h"

uint64_t block_bytes(const struct blocks *blocks, int peer) {
    MPI_Count count = blocks->count;
    if (blocks->count_bytes == sizeof(int))
        count = ((const int *)blocks->counts)[peer];
    else if (blocks->count_bytes > 0)
        count = ((const MPI_Count *)blocks->counts)[peer];
    return bytes_of(count, blocks->types ? blocks->types[peer] : blocks->type);
}

uint64_t all_bytes(const struct blocks *blocks, int peer_count) {
    if (blocks->count_bytes == 0)
        return peer_count > 0 ? block_bytes(blocks, 0) * (uint64_t)peer_count : 0;
    uint64_t bytes = 0;
    for (int peer = 0; peer < peer_count; peer++)
        bytes += block_bytes(blocks, peer);
    return bytes;
}

static uint64_t bytes_with_peers(const struct communicator *on, const struct blocks *blocks, bool in_place) {
    uint64_t bytes = all_bytes(blocks, communicator_peer_count(on));
    return in_place ? bytes - block_bytes(blocks, on->rank) : bytes;
}

struct operation moves_nothing(const struct communicator *on, enum collective collective) {
    return (struct operation){
        .kind = OPERATION_COLLECTIVE, .code = (uint8_t)collective, .communicator = on->id, .peer = ROOT_NONE};
}

/* `spread` is the root's side of the call, and `own` everyone's. */
static struct operation moves_with_root(const struct communicator *on, enum collective collective, int root,
                                        const struct blocks *spread, const struct blocks *own, bool in_place) {
    struct operation operation = moves_nothing(on, collective);
    operation.peer = recorded_root(root);
    if (root == MPI_PROC_NULL)
        return operation;
    bool is_root = on->remote_size ? root == MPI_ROOT : root == on->rank;
    in_place = in_place && is_root && !on->remote_size;
    if (is_root)
        operation.bytes = bytes_with_peers(on, spread, in_place);
    if (root != MPI_ROOT && !in_place)
        operation.bytes_received = block_bytes(own, 0);
    return operation;
}

struct operation moves_from_root(const struct communicator *on, enum collective collective, int root,
                                 struct blocks sent, struct blocks received, bool in_place) {
    return moves_with_root(on, collective, root, &sent, &received, in_place);
}

struct operation moves_to_root(const struct communicator *on, enum collective collective, int root, struct blocks sent,
                               struct blocks received, bool in_place) {
    struct operation operation = moves_with_root(on, collective, root, &received, &sent, in_place);
    uint64_t gathered = operation.bytes;
    operation.bytes = operation.bytes_received;
    operation.bytes_received = gathered;
    return operation;
}

struct operation moves_among_all(const struct communicator *on, enum collective collective, struct blocks sent,
                                 struct blocks received, bool in_place) {
    struct operation operation = moves_nothing(on, collective);
    operation.bytes_received = bytes_with_peers(on, &received, in_place);
    if (!in_place)
        operation.bytes = bytes_with_peers(on, &sent, false);
    else if (collective == COLLECTIVE_ALLGATHERV)
        operation.bytes = block_bytes(&received, on->rank) * (uint64_t)(on->size - 1);
    else
        operation.bytes = operation.bytes_received;
    return operation;
}

struct operation moves_scattered(const struct communicator *on, enum collective collective, struct blocks results,
                                 bool in_place) {
    struct operation operation = moves_nothing(on, collective);
    uint64_t own = block_bytes(&results, on->rank);
    operation.bytes = all_bytes(&results, on->size) - (in_place ? own : 0);
    operation.bytes_received = own * (uint64_t)(communicator_peer_count(on) - in_place);
    return operation;
}

struct operation moves_prefix(const struct communicator *on, enum collective collective, struct blocks block,
                              bool without_own) {
    struct operation operation = moves_nothing(on, collective);
    uint64_t bytes = block_bytes(&block, 0);
    operation.bytes = bytes * (uint64_t)(on->size - on->rank - without_own);
    operation.bytes_received = bytes * (uint64_t)(on->rank + 1 - without_own);
    return operation;
}
