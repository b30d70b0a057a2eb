/* One-sided communication. An access is complete when the call that synchronises its target returns. All accesses to
 * one target share an id, the target's rank, so that one record completes them. What may wait for another rank is
 * recorded before MPI is called, so that the trace says what a call that never returns was waiting for. */
#pragma once

#include "formats/model/record.h"
#include "recorder/sources/mpi/resources.h"

/* For the calls that concern every rank of the window. */
enum { ALL_TARGETS = INT32_MAX };

void window_create(struct call *call, MPI_Comm comm, MPI_Win handle);
uint32_t window_forget(const MPI_Win *handle);
void window_free_begin(struct call *call, uint32_t window);
void window_free_end(struct call *call, uint32_t window);

void window_access(struct call *call, enum slot_kind kind, MPI_Win handle, int target, uint64_t bytes);
void window_atomic(struct call *call, MPI_Win handle, int target, enum atomic_mode mode, uint64_t sent,
                   uint64_t received);

/* With MPI_NO_OP, the origin's arguments may hold anything. */
static inline uint64_t operand_bytes(MPI_Op op, MPI_Count count, MPI_Datatype type) {
    return op == abi.no_op ? 0 : bytes_of(count, type);
}

void window_complete(struct call *call, MPI_Win handle, int target);

void window_fence_begin(struct call *call, MPI_Win handle);
void window_fence_end(struct call *call, MPI_Win handle);

/* From MPI_Win_start to MPI_Win_complete, and from MPI_Win_post to MPI_Win_wait. */
enum epoch_kind { EPOCH_ACCESS, EPOCH_EXPOSURE };

void epoch_open(struct call *call, MPI_Win handle, enum epoch_kind kind, MPI_Group partners);
void epoch_close(struct call *call, MPI_Win handle, enum epoch_kind kind);

void window_lock(struct call *call, MPI_Win handle, int target, int lock_type);
void window_unlock(struct call *call, MPI_Win handle, int target);
