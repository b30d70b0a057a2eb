/* The Wait and Test calls. MPI overwrites the handles of what it completes, so they are copied first; and statuses
 * are needed even where the program ignores them. */
#pragma once

#include "recorder/mpi/call.h"

enum { WATCH_ON_STACK = 32 };

struct watched {
    MPI_Request handle;
    uint32_t held;
    int source_before; /* of the status in the same place, while that is marked */
};

struct watch {
    struct call *call;
    int count, marked_count;
    MPI_Request *variables;
    const int *done_count, *done_indices;
    bool holds_all, ignores_statuses;
    struct watched *requests;
    MPI_Status *statuses;
    void *allocated;
    struct watched few_requests[WATCH_ON_STACK];
    MPI_Status few_statuses[WATCH_ON_STACK];
};

#define WATCH(count, requests, status_count, statuses, done_count, done_indices)                                       \
    __attribute__((cleanup(watch_end))) struct watch watch;                                                            \
    (statuses) = watch_begin(&call, &watch, count, requests, status_count, statuses, done_count, done_indices)

/* Gives the statuses to pass on to MPI. The last two are where the call will name the requests that it completed: both
 * are NULL if it completes all or none, and the first is NULL if it completes at most one. */
MPI_Status *watch_begin(struct call *call, struct watch *watch, int count, MPI_Request *requests, int status_count,
                        MPI_Status *statuses, const int *done_count, const int *done_indices);

void watch_end(struct watch *watch);

/* Gives what MPI_Waitall would have, had spur not asked for statuses. */
int watch_restore_error(struct watch *watch, int result);

/* After a call that completes all requests or none. `done` is NULL for a Wait. */
void watch_all(struct call *call, struct watch *watch, int result, const int *done);

/* After a call that names the requests it completed. */
void watch_some(struct call *call, struct watch *watch, int result);
