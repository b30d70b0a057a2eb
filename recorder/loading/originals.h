/* The C library's functions that spur stands in front of, and the way on to each. spur exports these names, where it
 * redirects those of other libraries (interposer.h): every process has them, and sanitizers and other tools stand in
 * the same line, which must keep its order. */
#pragma once

#include <stdint.h>

#include "formats/model/file_functions.h"

/* clang-format off */
#define LIBC_FUNCTIONS(X)                                                                                              \
    X(_exit) X(quick_exit) X(daemon) X(execve) X(execvpe) X(fexecve)                                                   \
    X(kill) X(killpg) X(waitpid) X(wait4) X(waitid)                                                                    \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setgid) X(setegid) X(setregid) X(setresgid) X(setgroups)           \
    X(initgroups)                                                                                                      \
    X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)                                                              \
    X(pthread_create) X(thrd_create) X(dlclose) X(dladdr) X(dl_iterate_phdr) X(dup) X(dup2) X(dup3)                    \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(pthread_barrier_init) X(pthread_barrier_wait)    \
    X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) X(pthread_mutex_unlock)                \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)                               \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock)      \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                                           \
    X(pthread_cond_signal) X(pthread_cond_broadcast) X(pthread_cond_init) X(pthread_cond_destroy)                      \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(sem_post)                                                          \
    FILE_FUNCTIONS(X) X(mmap) X(aio_read) X(aio_write) X(lio_listio)
/* clang-format on */

enum libc_function {
#define X(name) LIBC_##name,
    LIBC_FUNCTIONS(X)
#undef X
        LIBC_FUNCTION_COUNT
};

/* The version of all names that glibc has always had. */
#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

/* A cancellation would leave AddressSanitizer's marks of such a frame behind on the stack. */
#define CANCELLABLE __attribute__((no_sanitize_address))

/* For what a sanitizer calls while it starts, when it can check nothing yet. */
#define BEFORE_SANITIZER __attribute__((no_sanitize("address", "thread")))

extern void *libc_originals[LIBC_FUNCTION_COUNT] __attribute__((visibility("hidden")));

__attribute__((cold)) void *libc_find_original(enum libc_function function);

/* All are looked up when spur is loaded, or at an earlier call. It is then safe in a signal handler and after a fork.
 */
BEFORE_SANITIZER static inline void *libc_original(enum libc_function function) {
    return libc_originals[function] ? libc_originals[function] : libc_find_original(function);
}

extern const char *const libc_names[LIBC_FUNCTION_COUNT] __attribute__((visibility("hidden")));

#define ORIGINAL(name) ((__typeof__(name) *)libc_original(LIBC_##name))

#define EXPORTED __attribute__((visibility("default")))

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))
