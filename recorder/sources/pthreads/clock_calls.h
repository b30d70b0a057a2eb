/* The timed calls that name their clock, which glibc has only since 2.30 and 2.31. A program that probes for one finds
 * spur's also in an older glibc, and must get a call that works. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "recorder/loading/originals.h"

/* NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name) */
int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline);
int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline);
/* NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name) */

__typeof__(pthread_mutex_clocklock) emulated_pthread_mutex_clocklock;
__typeof__(pthread_rwlock_clockrdlock) emulated_pthread_rwlock_clockrdlock, emulated_pthread_rwlock_clockwrlock;
__typeof__(pthread_cond_clockwait) emulated_pthread_cond_clockwait;
__typeof__(pthread_clockjoin_np) emulated_pthread_clockjoin_np;
__typeof__(sem_clockwait) emulated_sem_clockwait;

#define ORIGINAL_OR_EMULATED(name) (ORIGINAL(name) ? ORIGINAL(name) : emulated_##name)
