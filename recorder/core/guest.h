/* Good manners for the slow path, which runs on the program's own threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Static TLS needs no allocation and no call. The recorder uses a few words, so it also fits when dlopen loads it. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

typedef void guest_task(void *data);

/* A visit runs the task on a stack of spur's own, since the thread's may have only a few KiB left. It keeps errno, and
 * holds off cancellation and signals: either could leave for good while a lock is held. A sanitizer in the program
 * overlooks what happens in it. It is safe in a signal handler.
 *
 * False, and the task has not run, if this thread is already inside one, through a malloc that calls spur or a fault's
 * handler. */
bool guest_visit(guest_task *task, void *data);

/* The same on a new thread that ThreadSanitizer has not met yet, where it would crash if it were called. */
bool guest_visit_before_sanitizer(guest_task *task, void *data);

bool visit_is_under_way(void);

/* Whether the program has a sanitizer's runtime. */
bool guest_is_sanitized(void);
bool guest_is_under_valgrind(void);

/* One line on stderr, written at once and without stdio. */
void guest_say(const char *message);

/* False if it does not come free in that time. By the wall clock, since ThreadSanitizer does not know
 * pthread_mutex_clocklock. */
static inline bool lock_within(pthread_mutex_t *lock, int seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    return pthread_mutex_timedlock(lock, &deadline) == 0;
}

/* glibc has gettid only since 2.30. */
static inline pid_t system_thread_id(void) {
    return (pid_t)syscall(SYS_gettid);
}
