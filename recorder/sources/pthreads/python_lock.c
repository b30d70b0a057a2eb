/* CPython's global lock is a flag under a mutex, with a condition variable for those who wait. All three lie in
 * _PyRuntime. A second condition variable there only hands the lock over, and is waited for without a timeout. */
#include "recorder/sources/pthreads/calls.h"

static THREAD_LOCAL struct wait own_wait;
static THREAD_LOCAL const pthread_mutex_t *own_mutex;

bool python_lock_wait(const pthread_cond_t *condition, const pthread_mutex_t *mutex, bool is_timed,
                      uintptr_t return_address) {
    if (thread_sources.host->sampling->is_visiting() || owner_of_code(return_address - 1) == OWNED_BY_RUNTIME ||
        !lies_in_python_runtime(condition))
        return false;
    if (is_timed && !own_mutex) {
        call_begin(&own_wait,
                   &(struct blocking_call){PYTHON_LOCK, BLOCKER_LOCK, condition, .return_address = return_address});
        own_mutex = own_wait.track ? mutex : NULL;
        if (own_mutex)
            __atomic_add_fetch(watchers_of(mutex), 1, __ATOMIC_RELAXED);
    }
    return true;
}

bool python_lock_end_wait(const pthread_mutex_t *mutex) {
    if (mutex == own_mutex) {
        wait_end(&own_wait, true);
        __atomic_sub_fetch(watchers_of(mutex), 1, __ATOMIC_RELAXED);
        own_mutex = NULL;
    }
    return lies_in_python_runtime(mutex);
}
