/* Stands in front of condition variables, semaphores and barriers: what threads wait at until another comes. */
#include <errno.h>

#include "recorder/sources/pthreads/calls.h"

/* On x86-64, glibc has an older kind of condition variable too, whose calls must not arrive here. So these have the
 * version of the present kind. A reference without any version gets them too, and must then get all six. */
#if defined(__x86_64__)
#define OF_CONDITION(name) recorded_##name
#define DECLARE_VERSIONED(name)                                                                                        \
    EXPORTED __typeof__(name) recorded_##name;                                                                         \
    __asm__(".symver recorded_" #name ", " #name "@@GLIBC_2.3.2");
DECLARE_VERSIONED(pthread_cond_init)
DECLARE_VERSIONED(pthread_cond_destroy)
DECLARE_VERSIONED(pthread_cond_wait)
DECLARE_VERSIONED(pthread_cond_timedwait)
DECLARE_VERSIONED(pthread_cond_signal)
DECLARE_VERSIONED(pthread_cond_broadcast)
#else
#define OF_CONDITION(name) name
#endif

/* Condition variables */

static void begin_condition_wait(struct wait *wait, enum libc_function function, const pthread_cond_t *condition,
                                 const pthread_mutex_t *mutex, uintptr_t return_address) {
    if (!calls_are_recorded() || python_lock_wait(condition, mutex, function != LIBC_pthread_cond_wait, return_address))
        return;
    if (may_be_watched(mutex))
        mutex_note_release(mutex);
    call_begin(wait, &(struct blocking_call){function, BLOCKER_SIGNAL, condition, .return_address = return_address});
    if (wait->track)
        __atomic_store_n(&wait->object->mutex, wait->mutex = mutex, __ATOMIC_RELAXED);
}

static int end_condition_wait(struct wait *wait, const pthread_mutex_t *mutex, int status) {
    bool was_recorded = wait->track != NULL;
    wait_end(wait, status == 0);
    if (was_recorded && may_be_watched(mutex))
        waits_note_acquire(mutex, REGION_PTHREAD);
    return status;
}

static inline void note_signal(const pthread_cond_t *condition) {
    if (!may_be_watched(condition))
        return;
    if (lies_in_python_runtime(condition))
        waits_note_release(condition, REGION_PTHREAD, RELEASE_COMES);
    else
        mutex_note_signal(waits_note_signal(condition));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED int OF_CONDITION(pthread_cond_init)(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    return ORIGINAL(pthread_cond_init)(condition, attributes);
}

EXPORTED int OF_CONDITION(pthread_cond_destroy)(pthread_cond_t *condition) {
    return ORIGINAL(pthread_cond_destroy)(condition);
}

CANCELLABLE EXPORTED int OF_CONDITION(pthread_cond_wait)(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    WAIT(wait);
    begin_condition_wait(&wait, LIBC_pthread_cond_wait, condition, mutex, RETURN_ADDRESS);
    return end_condition_wait(&wait, mutex, ORIGINAL(pthread_cond_wait)(condition, mutex));
}

CANCELLABLE EXPORTED int OF_CONDITION(pthread_cond_timedwait)(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                                              const struct timespec *deadline) {
    WAIT(wait);
    begin_condition_wait(&wait, LIBC_pthread_cond_timedwait, condition, mutex, RETURN_ADDRESS);
    return end_condition_wait(&wait, mutex, ORIGINAL(pthread_cond_timedwait)(condition, mutex, deadline));
}

CANCELLABLE EXPORTED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                                const struct timespec *deadline) {
    WAIT(wait);
    begin_condition_wait(&wait, LIBC_pthread_cond_clockwait, condition, mutex, RETURN_ADDRESS);
    return end_condition_wait(&wait, mutex,
                              ORIGINAL_OR_EMULATED(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

EXPORTED int OF_CONDITION(pthread_cond_signal)(pthread_cond_t *condition) {
    note_signal(condition);
    return ORIGINAL(pthread_cond_signal)(condition);
}

EXPORTED int OF_CONDITION(pthread_cond_broadcast)(pthread_cond_t *condition) {
    note_signal(condition);
    return ORIGINAL(pthread_cond_broadcast)(condition);
}

/* Semaphores */

static bool try_semaphore(sem_t *semaphore) {
    int saved_errno = errno;
    bool is_taken = sem_trywait(semaphore) == 0;
    errno = saved_errno;
    return is_taken;
}

static void begin_semaphore_wait(struct wait *wait, enum libc_function function, const sem_t *semaphore,
                                 uintptr_t return_address) {
    call_begin(wait, &(struct blocking_call){function, BLOCKER_SIGNAL, semaphore, .return_address = return_address});
}

static int end_semaphore_wait(struct wait *wait, int status) {
    wait_end(wait, status == 0);
    return status;
}

/* This and the next act on a cancellation even if they need not wait. */
CANCELLABLE EXPORTED int sem_wait(sem_t *semaphore) {
    if (!calls_are_recorded())
        return ORIGINAL(sem_wait)(semaphore);
    pthread_testcancel();
    if (try_semaphore(semaphore))
        return 0;
    WAIT(wait);
    begin_semaphore_wait(&wait, LIBC_sem_wait, semaphore, RETURN_ADDRESS);
    return end_semaphore_wait(&wait, ORIGINAL(sem_wait)(semaphore));
}

CANCELLABLE EXPORTED int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    if (!calls_are_recorded() || !is_sound_deadline(CLOCK_REALTIME, deadline))
        return ORIGINAL(sem_timedwait)(semaphore, deadline);
    pthread_testcancel();
    if (try_semaphore(semaphore))
        return 0;
    WAIT(wait);
    begin_semaphore_wait(&wait, LIBC_sem_timedwait, semaphore, RETURN_ADDRESS);
    return end_semaphore_wait(&wait, ORIGINAL(sem_timedwait)(semaphore, deadline));
}

CANCELLABLE EXPORTED int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    if (!calls_are_recorded() || !is_sound_deadline(clock, deadline))
        return ORIGINAL_OR_EMULATED(sem_clockwait)(semaphore, clock, deadline);
    if (try_semaphore(semaphore))
        return 0;
    WAIT(wait);
    begin_semaphore_wait(&wait, LIBC_sem_clockwait, semaphore, RETURN_ADDRESS);
    return end_semaphore_wait(&wait, ORIGINAL_OR_EMULATED(sem_clockwait)(semaphore, clock, deadline));
}

EXPORTED int sem_post(sem_t *semaphore) {
    if (may_be_watched(semaphore))
        waits_note_signal(semaphore);
    return ORIGINAL(sem_post)(semaphore);
}

/* Barriers. Only one whose size is known, and whose threads are all in this process, can be folded. */

EXPORTED int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes, unsigned size) {
    int status = ORIGINAL(pthread_barrier_init)(barrier, attributes, size);
    int sharing = PTHREAD_PROCESS_PRIVATE;
    struct object *object = status == 0 && calls_are_recorded() ? object_get(barrier) : NULL;
    if (object) {
        if (attributes)
            pthread_barrierattr_getpshared(attributes, &sharing);
        object->size = sharing == PTHREAD_PROCESS_PRIVATE ? size : 0;
        object->barrier = (struct barrier){0};
        object_unpin(object);
    }
    return status;
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier) {
    WAIT(wait);
    call_begin(&wait, &(struct blocking_call){LIBC_pthread_barrier_wait, BLOCKER_BARRIER, barrier,
                                              .return_address = RETURN_ADDRESS});
    int status = ORIGINAL(pthread_barrier_wait)(barrier);
    wait_end(&wait, true);
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
