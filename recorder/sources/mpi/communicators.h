/* The process's communicators. All members work out the same identity for one, without a message. Any thread may
 * call these. */
#pragma once

#include "formats/base/hash.h"
#include "recorder/sources/mpi/abi.h"

struct communicator {
    uint32_t id;                 /* in this process's records */
    int rank, size, remote_size; /* the last is 0 unless it is an inter-communicator */
    uint64_t identity;
    uint64_t children; /* how many calls have derived communicators from it */
    enum communicator_form form;
    bool has_met_neighbours;
};

static inline int communicator_peer_count(const struct communicator *communicator) {
    return communicator->remote_size ? communicator->remote_size : communicator->size;
}

/* After MPI_Init. */
void world_begin(void);

/* Never NULL. One that spur does not know, such as a link to a spawned job, has the id NONE and the size 0. */
const struct communicator *communicator_find(MPI_Comm handle);

/* For a handle that MPI has just accepted. It has the rank and sizes even where the id is NONE. */
struct communicator communicator_facts(MPI_Comm handle);

/* After a call that all members of `parent` make. `child` may be MPI_COMM_NULL. */
void communicator_derive(MPI_Comm parent, MPI_Comm child);

/* The same for a duplicate that cannot be asked anything yet. */
void communicator_copy(MPI_Comm parent, MPI_Comm child);

/* After the making of a persistent collective. Ranks may start those in any order, so each is recorded on a duplicate
 * of its own, which no handle stands for. Otherwise like communicator_facts. */
struct communicator communicator_for_persistent(MPI_Comm handle);

/* After the making of a partitioned request. MPI pairs the k-th of a sender with the k-th that its receiver makes for
 * the same communicator and tag, however they are started, and with no other message. So the k-th are all recorded on
 * a duplicate of their own. Gives its id. */
uint32_t communicator_for_partitioned(MPI_Comm handle, bool is_send, uint32_t peer, uint32_t tag);

/* After a call that only the members of `child` make. */
void communicator_assemble(MPI_Comm parent, int tag, MPI_Comm child);

/* Stands for the tag of MPI_Intercomm_create, on which only the two leaders have to agree. */
enum { LEADERS_TAG = -1 };

static inline int name_as_tag(const char *name) {
    return (int)(hash_text(0, name) & INT32_MAX);
}

/* An identity for something else that all members make together, such as a window. */
uint64_t communicator_next_identity(MPI_Comm handle);

/* Notes a neighbourhood collective on a communicator that spur knows. True for the first. */
bool communicator_meets_neighbours(MPI_Comm handle);

void communicator_rename(MPI_Comm handle, const char *name);

/* Before the handle is freed; afterwards another thread may get the same one. */
void communicator_forget(const MPI_Comm *handle);
