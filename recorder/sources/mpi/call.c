/* The regions of MPI's functions, and calls that end out of turn. */
#include "recorder/sources/mpi/call.h"

#include <unwind.h>

#include "recorder/sources/mpi/polls.h"

uint32_t function_regions[FUNCTION_COUNT];
THREAD_LOCAL struct guarded_call guarded_call;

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

void call_withdraw(struct call *call) {
    struct ring *ring = call->thread->ring;
    /* Unless an error handler has filled the ring since, the record becomes one that says nothing. */
    uint64_t at = call->tentative_slot - 1 - ring->state.first_slot;
    if (call->tentative_slot && at < ring->state.used && ring->state.used < RING_SLOTS) {
        __atomic_store_n(&ring->state.check, 0, __ATOMIC_SEQ_CST);
        ring_put(ring, (uint32_t)at, SLOT_CLOCK, 0, 0);
        __atomic_store_n(&ring->state.check, 0, __ATOMIC_SEQ_CST);
    }
    call->tentative_slot = 0;
}

void call_abandon(struct call *call) {
    if (!call->thread)
        return;
    call_allow_callbacks(call, false);
    if (call->is_unwritten)
        poll_found(call);
    if (call->settle)
        call->settle(call);
    call->settle = NULL;
    call_withdraw(call);
    call_leave(call);
}

/* The unwinder gives each frame the frame address of the one that it called. */
static _Unwind_Reason_Code guard_if_caller(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    if (_Unwind_GetCFA(frame) != guarded_call.frame_address || _Unwind_GetIP(frame) != guarded_call.return_address)
        return _URC_NO_REASON;
    if (!guarded_call.call->guard)
        _pthread_cleanup_push(guarded_call.call->guard = guarded_call.guard, call_jumped, guarded_call.call);
    return _URC_END_OF_STACK;
}

void call_before_jump(void) {
    if (guarded_call.call)
        _Unwind_Backtrace(guard_if_caller, NULL);
}

void call_jumped(void *data) {
    struct call *call = data;
    guarded_call.call = NULL;
    struct recorder_thread *thread = call->thread;
    call_abandon(call);
    /* Coroutines may jump back in. The rest of the call then has a thread to write to, and no second Leave. */
    *call = (struct call){.thread = thread, .is_nested = true};
}
