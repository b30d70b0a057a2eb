/* The calls of POSIX threads that may wait, and which of them are the program's. All of it keeps errno. */
#pragma once

#include "recorder/sources/pthreads/clock_calls.h"
#include "recorder/sources/threads/sites.h"
#include "recorder/sources/threads/waits.h"

/* Stands for a function of the C library where the wait is for CPython's global lock. */
#define PYTHON_LOCK LIBC_FUNCTION_COUNT

static inline void call_unwind(struct wait *wait) {
    if (wait->track)
        wait_end(wait, false);
}

/* Declares a wait that also ends when the thread is cancelled in it. */
#define WAIT(name) __attribute__((cleanup(call_unwind))) struct wait name = {0}

static inline bool calls_are_recorded(void) {
    return __atomic_load_n(&thread_sources.has_pthreads, __ATOMIC_RELAXED);
}

/* The calling thread's track, locked; NULL unless the call that returns there is the program's, and is recorded. */
struct track *call_lock_track(uintptr_t return_address);

uint32_t call_region(enum libc_function function);

struct blocking_call {
    enum libc_function function;
    enum blocker blocker;
    const void *address;
    uintptr_t return_address;
    uint32_t holder;  /* a system id, or 0 */
    bool is_of_mutex; /* which may be the allocator's */
};

/* Right before the call. It leaves the wait as it is if that is not recorded. */
void call_begin(struct wait *wait, const struct blocking_call *call);

/* Whether trying first does the same as a timed call would. That checks its arguments before the object. */
static inline bool is_sound_deadline(clockid_t clock, const struct timespec *deadline) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline && deadline->tv_nsec >= 0 &&
           deadline->tv_nsec < 1000000000;
}

/* For a mutex that may_be_watched, before the C library unlocks it. */
void mutex_note_release(const pthread_mutex_t *mutex);

/* After a signal to threads that will need the mutex, which may be NULL. */
void mutex_note_signal(const pthread_mutex_t *mutex);

/* CPython waits for its global lock in a loop of timed waits, under one mutex. That is one wait, which the first begins
 * and the mutex's release ends. The first gives whether the condition variable is that lock's, or another of the
 * interpreter's own; the second whether the mutex is one of those. */
bool python_lock_wait(const pthread_cond_t *condition, const pthread_mutex_t *mutex, bool is_timed,
                      uintptr_t return_address);
bool python_lock_end_wait(const pthread_mutex_t *mutex);
