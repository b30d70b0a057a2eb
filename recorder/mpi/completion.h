/* The Wait and Test calls. MPI overwrites the handles of what it completes, so they are copied first; and statuses
 * are needed even where the program ignores them. */
#pragma once

#include "recorder/mpi/call.h"

enum { WATCH_ON_STACK = 32 };

struct watch {
    int count;
    const MPI_Request *variables;
    MPI_Request *handles;
    MPI_Status *statuses;
    void *allocated;
    MPI_Request few_handles[WATCH_ON_STACK];
    MPI_Status few_statuses[WATCH_ON_STACK];
};

#define WATCH(count, requests, status_count, statuses)                                                                 \
    struct watch watch;                                                                                                \
    (statuses) = watch_begin(&watch, count, requests, status_count, statuses)

/* Gives the statuses to pass on to MPI. One of the two functions below must follow. */
MPI_Status *watch_begin(struct watch *watch, int count, const MPI_Request *requests, int status_count,
                        MPI_Status *statuses);

/* After a call that completes all requests or none. `done` is NULL for a Wait. */
void watch_all(struct call *call, struct watch *watch, int result, const int *done);

/* After a call that names the requests it completed. `count` is NULL where that is at most one. */
void watch_some(struct call *call, struct watch *watch, int result, const int *count, const int *indices);
