/* Decides whether a call is recorded, and whether it earns its thread a ring. */
#include "recorder/sources/pthreads/calls.h"

#include "recorder/sources/threads/joining.h"

struct track *call_lock_track(uintptr_t return_address) {
    bool is_runtimes = thread_owner == OWNED_BY_RUNTIME && !own_track;
    if (!calls_are_recorded() || is_runtimes || __atomic_load_n(&thread_sources.is_exiting, __ATOMIC_RELAXED) ||
        thread_sources.host->sampling->is_visiting() || thread_sources.host->tracks->is_in_mpi() ||
        owner_of_code(return_address - 1) == OWNED_BY_RUNTIME)
        return NULL;
    return tracks_lock_own();
}

static enum region_role role_of_call(enum libc_function function) {
    return function == LIBC_pthread_barrier_wait ? ROLE_BARRIER : ROLE_THREAD_CALL;
}

uint32_t call_region(enum libc_function function) {
    static uint32_t regions[PYTHON_LOCK + 1];
    uint32_t region = __atomic_load_n(&regions[function], __ATOMIC_ACQUIRE);
    if (!region) {
        region = thread_sources.host->region(function == PYTHON_LOCK ? "Python's GIL" : libc_names[function],
                                             REGION_PTHREAD, role_of_call(function));
        __atomic_store_n(&regions[function], region, __ATOMIC_RELEASE);
    }
    return region;
}

/* A pool's start and end are nothing that the program has asked for. */
static bool earns_ring(const struct track *track, const struct blocking_call *call) {
    if (call->is_of_mutex && allocator_may_lock())
        return false;
    if (thread_owner == OWNED_BY_POOL || owner_of_code(call->return_address - 1) == OWNED_BY_POOL)
        return track->was_woken && call->blocker == BLOCKER_SIGNAL;
    return call->blocker != BLOCKER_SIGNAL || track->is_main || track->was_woken;
}

void call_begin(struct wait *wait, const struct blocking_call *call) {
    struct track *track = call_lock_track(call->return_address);
    if (!track)
        return;
    track_prepare(track);
    uint64_t ticks = ticks_now();
    if (!track->thread && earns_ring(track, call))
        track_ask_for_ring(track);
    wait_begin(wait, track,
               &(struct wait_request){call->address, call->blocker, REGION_PTHREAD, role_of_call(call->function),
                                      call_region(call->function), track_callers(track, call->return_address),
                                      call->holder, ticks});
}
