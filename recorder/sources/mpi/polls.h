/* Calls that may find nothing, such as MPI_Test. Programs make millions of them, so those in a row are folded into one
 * record per function and call path. A poll's Enter is written only once it has found something. */
#pragma once

#include "recorder/sources/mpi/call.h"

/* As call_enter. One of the two functions below must follow. */
ON_HOT_PATH bool poll_enter(struct call *call, enum mpi_function function) {
    if (!call_prepare(call, function))
        return false;
    call->start_ticks = clock_ticks(call->thread->use_counter);
    call->is_unwritten = true;
    return true;
}

/* The call goes on like any other, and ends with call_leave. */
static inline void poll_found(struct call *call) {
    if (call->is_nested)
        return;
    uint32_t at;
    if (ring_reserve(call->thread, CALL_SLOTS, &at))
        record_call(call->thread, at, call->region, call->callers, call->start_ticks);
    call->is_unwritten = false;
}

/* Ends the call. */
void poll_missed(struct call *call);
