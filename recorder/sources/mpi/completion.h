/* The Wait and Test calls. MPI overwrites the handles of what it completes, so they are copied first; and statuses
 * are needed even where the program ignores them. */
#pragma once

#include "recorder/sources/mpi/call.h"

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

/* The parts of the two functions below that are not inline. */
void watch_prepare(struct watch *watch, int status_count);
void watch_settle(struct call *call);
void watch_clean_up(struct watch *watch);

/* Gives the statuses to pass on to MPI. The last two are where the call will name the requests that it completed: both
 * are NULL if it completes all or none, and the first is NULL if it completes at most one. */
ON_HOT_PATH MPI_Status *watch_begin(struct call *call, struct watch *watch, int count, MPI_Request *requests,
                                    int status_count, MPI_Status *statuses, const int *done_count,
                                    const int *done_indices) {
    call->settle = watch_settle;
    call->details = watch;
    watch->call = call;
    watch->count = requests && count > 0 ? count : 0;
    watch->marked_count = 0;
    watch->variables = requests;
    watch->done_count = done_count;
    watch->done_indices = done_indices;
    /* Once MPI has completed a request, another thread may get the same handle before this call has returned. */
    watch->holds_all = abi.threads_call_at_once;
    /* MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE are one value in every ABI that spur knows. */
    watch->ignores_statuses = statuses == MPI_STATUSES_IGNORE;
    watch->requests = watch->few_requests;
    watch->statuses = watch->ignores_statuses ? watch->few_statuses : statuses;
    watch->allocated = NULL;
    watch_prepare(watch, status_count);
    return watch->statuses;
}

ON_HOT_PATH void watch_end(struct watch *watch) {
    if (watch->call->thread || watch->holds_all || watch->marked_count > 0 || watch->allocated)
        watch_clean_up(watch);
}

/* Gives what MPI_Waitall would have, had spur not asked for statuses. */
int watch_restore_error(struct watch *watch, int result);

/* After a call that completes all requests or none. `done` is NULL for a Wait. */
void watch_all(struct call *call, struct watch *watch, int result, const int *done);

/* After a call that names the requests it completed. */
void watch_some(struct call *call, struct watch *watch, int result);
