/* The Wait and Test calls. MPI overwrites the handles of what it completes, so they are copied first; and statuses
 * are needed even where the program ignores them. */
#pragma once

#include "recorder/mpi/call.h"

enum { WATCH_ON_STACK = 32 };

struct watched {
    MPI_Request handle;
    uint32_t held;
};

struct watch {
    int count;
    const MPI_Request *variables;
    bool holds_all;
    struct watched *requests;
    MPI_Status *statuses;
    void *allocated;
    struct watched few_requests[WATCH_ON_STACK];
    MPI_Status few_statuses[WATCH_ON_STACK];
};

#define WATCH(count, requests, status_count, statuses)                                                                 \
    __attribute__((cleanup(watch_end))) struct watch watch;                                                            \
    (statuses) = watch_begin(&call, &watch, count, requests, status_count, statuses)

/* Gives the statuses to pass on to MPI. */
MPI_Status *watch_begin(const struct call *call, struct watch *watch, int count, const MPI_Request *requests,
                        int status_count, MPI_Status *statuses);

void watch_end(struct watch *watch);

/* After a call that completes all requests or none. `done` is NULL for a Wait. */
void watch_all(struct call *call, struct watch *watch, int result, const int *done);

/* After a call that names the requests it completed. `count` is NULL where that is at most one. */
void watch_some(struct call *call, struct watch *watch, int result, const int *count, const int *indices);
