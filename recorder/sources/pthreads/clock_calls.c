/* Each goes to the older timed call, with its deadline moved to that one's clock. */
#include "recorder/sources/pthreads/clock_calls.h"

#include "recorder/sources/pthreads/calls.h"

enum { SECOND_NS = 1000000000 };

/* An unsound one stays so, and one beyond any lifetime too. */
static const struct timespec *moved(const struct timespec *deadline, clockid_t from, clockid_t to,
                                    struct timespec *result) {
    if (!deadline || from == to || (is_sound_deadline(from, deadline) && deadline->tv_sec > UINT32_MAX))
        return deadline;
    if (!is_sound_deadline(from, deadline)) {
        *result = (struct timespec){0, -1};
        return result;
    }
    int64_t ns =
        (deadline->tv_sec < 0 ? 0 : deadline->tv_sec * SECOND_NS + deadline->tv_nsec) - (int64_t)clock_ns(from);
    uint64_t due_ns = clock_ns(to) + (uint64_t)(ns < 0 ? 0 : ns);
    *result = (struct timespec){(time_t)(due_ns / SECOND_NS), (long)(due_ns % SECOND_NS)};
    return result;
}

#define BY_WALL_CLOCK moved(deadline, clock, CLOCK_REALTIME, &(struct timespec){0})

int emulated_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline) {
    return ORIGINAL(pthread_mutex_timedlock)(mutex, BY_WALL_CLOCK);
}

int emulated_pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline) {
    return ORIGINAL(pthread_rwlock_timedrdlock)(lock, BY_WALL_CLOCK);
}

int emulated_pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline) {
    return ORIGINAL(pthread_rwlock_timedwrlock)(lock, BY_WALL_CLOCK);
}

/* A condition variable has a clock of its own, in a bit of its count of references. */
int emulated_pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                    const struct timespec *deadline) {
    enum { IS_MONOTONIC = 2 };
    clockid_t own =
        __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED) & IS_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return ORIGINAL(pthread_cond_timedwait)(condition, mutex, moved(deadline, clock, own, &(struct timespec){0}));
}

int emulated_pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline) {
    return ORIGINAL(pthread_timedjoin_np)(thread, result, BY_WALL_CLOCK);
}

int emulated_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    return ORIGINAL(sem_timedwait)(semaphore, BY_WALL_CLOCK);
}
