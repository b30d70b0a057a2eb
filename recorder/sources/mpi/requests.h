/* Requests, from their start to their end. Any thread may call these. */
#pragma once

#include "recorder/sources/mpi/operation.h"

/* Enters a new request, and records its start. */
void request_start(struct call *call, const MPI_Request *request, struct operation operation);

/* The same for MPI_Isendrecv, whose one request stands for both. */
void request_start_both(struct call *call, const MPI_Request *request, struct operation send, struct operation receive);

/* Enters a request for an operation whose start is recorded already. */
void request_continue(const MPI_Request *request, struct operation operation);

/* Persistent requests. */
void request_prepare(const MPI_Request *request, struct operation operation);
void requests_restart(struct call *call, int count, const MPI_Request *requests);

/* A partitioned send is recorded in the call that makes the last of its partitions ready, since its receive waits for
 * that. The second comes before MPI's call, after which another thread may complete the request. */
void request_prepare_partitions(const MPI_Request *request, struct operation send, int partitions);
void request_ready(struct call *call, MPI_Request handle, int64_t partitions);

/* Takes the request that `variable` held out of reach of its handle, which MPI may give out again. The result, NONE for
 * an unknown request, goes to one of the two functions below. */
uint32_t request_hold(MPI_Request handle, const MPI_Request *variable);
void request_release(uint32_t held);
void request_finish(struct call *call, uint32_t held, const MPI_Status *status, bool was_freed);

/* Whether a recorded call put the variable's request there. */
bool request_was_given_to(const MPI_Request *variable);

void request_note_cancel(const MPI_Request *request);
void request_free(struct call *call, const MPI_Request *request);

/* The receives of matched probes, under a key that no request has. The first gives the operation its id. */
bool request_add_claim(uint64_t key, struct operation *operation);
struct operation request_take_claim(uint64_t key);
