/* One recorded MPI call. It reads the clock twice, however many records it writes: what starts in the call takes the
 * time of its Enter, and what completes in it shares one time with its Leave. */
#pragma once

#include "recorder/sources/mpi/abi.h"

/* The wrappers are so many that the compiler would stop inlining. */
#define ON_HOT_PATH static inline __attribute__((always_inline))

struct call {
    struct recorder_thread *thread;
    uint32_t region, callers;
    bool has_end_time;
    bool is_nested;
    bool reads_meters; /* not a poll, whose Enter is written too late for that */
    /* Of a poll, until its Enter is written. */
    bool is_unwritten;
    uint64_t start_ticks;
    uint64_t tentative_slot; /* the number plus 1 of a record that holds only if MPI accepts the call; or 0 */
    /* Records what MPI had completed when an error handler left the call for good. It may be NULL. */
    void (*settle)(struct call *call);
    void *details;
    struct _pthread_cleanup_buffer *guard; /* NULL unless glibc has it in its list */
};

/* glibc runs the routines of this list for the frames that longjmp and its like leave, on every architecture. It would
 * follow the entry of a frame that was left in some other way, as by setcontext. So where spur stands in front of
 * longjmp, a call enters the list only then, once its frame is found to be still there. pthread.h no longer declares
 * the two, but they are part of glibc's ABI. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The thread's outermost call, by where its wrapper returns to. */
struct guarded_call {
    struct call *call; /* or NULL */
    struct _pthread_cleanup_buffer *guard;
    uintptr_t frame_address, return_address;
};

extern THREAD_LOCAL struct guarded_call guarded_call __attribute__((visibility("hidden")));

void call_before_jump(void);

/* Ends a call that an error handler leaves by an exception or a jump. It does nothing to one that has ended. */
__attribute__((cold)) void call_abandon(struct call *call);
__attribute__((cold)) void call_jumped(void *data); /* `data` is the call */

/* For a call that MPI has refused. The record of its send, say, would take the receive of the next message. */
__attribute__((cold)) void call_withdraw(struct call *call);

/* After a record of so many slots that is written before MPI is called, so that it is there if the call never returns.
 */
static inline void call_may_withdraw(struct call *call, uint32_t slot_count) {
    call->tentative_slot = call->thread->ring->state.first_slot + call->thread->ring->state.used - slot_count + 1;
}

extern uint32_t function_regions[FUNCTION_COUNT] __attribute__((visibility("hidden")));

/* A function is defined when it is first called, which keeps the definitions short. */
__attribute__((cold)) uint32_t call_define_region(enum mpi_function function);

ON_HOT_PATH bool call_prepare(struct call *call, enum mpi_function function) {
    /* Room for a usual call, so that the time of a flush is not taken for MPI's. */
    enum { HEADROOM_SLOTS = 64 };
    struct recorder_thread *thread = abi.host->thread();
    uint32_t at;
    if (!thread || thread->in_mpi || !ring_reserve(thread, HEADROOM_SLOTS, &at))
        return false;
    uint32_t region = __atomic_load_n(&function_regions[function], __ATOMIC_ACQUIRE);
    *call = (struct call){.thread = thread, .region = region ? region : call_define_region(function)};
    thread->in_mpi = true;
    call->callers = abi.host->callers(thread, (uintptr_t)__builtin_return_address(0));
    return true;
}

/* False if the call is not to be recorded: recording is off, or MPI itself is the caller. */
ON_HOT_PATH bool call_enter(struct call *call, enum mpi_function function) {
    if (!call_prepare(call, function))
        return false;
    call->reads_meters = call->thread->has_meters;
    if (__builtin_expect(call->reads_meters, 0))
        abi.host->meters_read(call->thread);
    uint32_t at;
    if (ring_reserve(call->thread, CALL_SLOTS, &at))
        record_call(call->thread, at, call->region, call->callers, clock_ticks(call->thread->use_counter));
    return true;
}

/* For a call that call_enter refused. If it is inside another, its records become that one's. Otherwise a request that
 * a callback completes would stay in the table, and be taken for the next with the same handle. */
static inline bool call_join(struct call *call) {
    struct recorder_thread *thread = abi.host->thread();
    if (!thread || !thread->in_mpi)
        return false;
    *call = (struct call){.thread = thread, .is_nested = true};
    return true;
}

ON_HOT_PATH void call_allow_callbacks(struct call *call, bool allows) {
    if (!call->is_nested)
        __atomic_store_n(&call->thread->may_call_back, allows, __ATOMIC_RELAXED);
}

/* Call before the first record of something that completed. */
static inline void call_note_end(struct call *call) {
    if (!call->has_end_time)
        put_now(call->thread, SLOT_CLOCK, 0);
    call->has_end_time = true;
}

ON_HOT_PATH void call_leave(struct call *call) {
    if (call->is_nested) {
        call->thread = NULL;
        return;
    }
    if (__builtin_expect(call->reads_meters, 0))
        abi.host->meters_read(call->thread);
    if (call->has_end_time)
        put_untimed(call->thread, SLOT_LEAVE, call->region, 0);
    else
        put_now(call->thread, SLOT_LEAVE, call->region);
    call->thread->in_mpi = false;
    call->thread = NULL;
}

ON_HOT_PATH void call_guard(struct call *call, struct _pthread_cleanup_buffer *guard) {
    if (!abi.are_jumps_watched)
        _pthread_cleanup_push(call->guard = guard, call_jumped, call);
    else if (!call->is_nested)
        guarded_call = (struct guarded_call){call, guard, (uintptr_t)__builtin_dwarf_cfa(),
                                             (uintptr_t)__builtin_return_address(0)};
}

static inline void call_unwind(struct call *call) {
    if (guarded_call.call == call)
        guarded_call.call = NULL;
    if (call->thread)
        call_abandon(call);
    if (call->guard)
        _pthread_cleanup_pop(call->guard, 0);
}

/* Declares a call that is also left when an exception passes through it, and its guard for call_guard. */
#define CALL(name)                                                                                                     \
    struct _pthread_cleanup_buffer guard;                                                                              \
    __attribute__((cleanup(call_unwind))) struct call name;                                                            \
    (name).thread = NULL;                                                                                              \
    (name).guard = NULL
