/* The table of operations that are not yet complete, or are persistent, by their request's handle. All of these need
 * the tables' lock.
 *
 * A handle is no identity: MPI libraries give one shared handle to all operations that finished at once. Entries with
 * the same handle are told apart by the address of the variable that received it. If the program has moved the handle
 * since, the oldest is taken; all of them were complete from the start. */
#pragma once

#include "formats/base/map.h"
#include "recorder/sources/mpi/operation.h"

struct pending {
    struct operation operation;
    uint32_t partner; /* an unlisted entry that ends with this one, or NONE */
    bool persistent, active, cancel_asked;
    uint32_t partitions, unready_partitions; /* of a partitioned send */

    bool listed;
    uint64_t handle, variable;
    uint32_t older, newer; /* among those with its handle, which form a ring; `newer` also links the free entries */
};

/* Gives the entry's index, or NONE when memory ran out. An operation without an id gets one. */
uint32_t pending_new(struct operation operation, uint64_t handle, const void *variable);

/* Valid until the next pending_new. */
struct pending *pending_at(uint32_t index);

/* Only a listed entry is found. False when memory ran out. */
bool pending_list(uint32_t index);
void pending_unlist(uint32_t index);

/* NONE if the handle is not known. */
uint32_t pending_find(uint64_t handle, const void *variable);

/* An id that outlives any entry. */
uint64_t pending_unique_id(void);

void pending_free(uint32_t index);
