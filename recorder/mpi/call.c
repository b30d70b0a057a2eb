/* The regions of MPI's functions, and calls that end out of turn. */
#include "recorder/mpi/call.h"

#include "recorder/mpi/polls.h"

uint32_t function_regions[FUNCTION_COUNT];

uint32_t call_define_region(enum mpi_function function) {
    static const struct {
        const char *name;
        enum region_role role;
    } functions[FUNCTION_COUNT] = {
#define X(name, role) {"MPI_" #name, role},
        MPI_FUNCTIONS(X)
#undef X
    };
    uint32_t region = abi.host->region(functions[function].name, REGION_MPI, functions[function].role);
    __atomic_store_n(&function_regions[function], region, __ATOMIC_RELEASE);
    return region;
}

void call_withdraw_send(struct call *call) {
    enum { SEND_SLOTS = 2 };
    struct ring *ring = call->thread->ring;
    /* Unless an error handler has filled the ring since, the record becomes one that says nothing. */
    uint64_t at = call->send_end - SEND_SLOTS - ring->state.first_slot;
    if (call->send_end && at < ring->state.used && ring->state.used < RING_SLOTS)
        ring_put(ring, (uint32_t)at, SLOT_CLOCK, 0, 0);
    call->send_end = 0;
}

void call_abandon(struct call *call) {
    if (!call->thread)
        return;
    if (call->is_unwritten)
        poll_found(call);
    if (call->settle)
        call->settle(call);
    call->settle = NULL;
    call_withdraw_send(call);
    call_leave(call);
}

void call_jumped(void *data) {
    struct call *call = data;
    struct recorder_thread *thread = call->thread;
    call_abandon(call);
    /* Coroutines may jump back in. The rest of the call then has a thread to write to, and no second Leave. */
    *call = (struct call){.thread = thread, .is_nested = true};
}
