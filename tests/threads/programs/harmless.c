/* What the C library promises of the calls that spur stands in front of. It runs the same with spur and without. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stopwatch.h"

enum { OWN_ERRNO = 4242 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore, has_begun;

static pthread_t start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static void *result_of(pthread_t thread) {
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static struct timespec in_ms(long ms) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += ms * 1000000;
    return (struct timespec){deadline.tv_sec + deadline.tv_nsec / 1000000000, deadline.tv_nsec % 1000000000};
}

static void make_mutex(pthread_mutex_t *made, int type, int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(pthread_mutex_init(made, &attributes) == 0);
}

static void *die_holding(void *lock) {
    CHECK(pthread_mutex_lock(lock) == 0);
    sem_post(&has_begun);
    work_ms(20);
    return NULL;
}

static void *expect_no_recovery(void *lock) {
    CHECK(pthread_mutex_lock(lock) == ENOTRECOVERABLE);
    return NULL;
}

static void kinds_of_mutexes(void) {
    pthread_mutex_t own;
    make_mutex(&own, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    CHECK(pthread_mutex_unlock(&own) == EPERM && pthread_mutex_lock(&own) == 0);
    CHECK(pthread_mutex_lock(&own) == EDEADLK && pthread_mutex_unlock(&own) == 0);
    CHECK(pthread_cond_wait(&condition, &own) == EPERM);

    make_mutex(&own, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_mutex_lock(&own) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(pthread_mutex_unlock(&own) == (i < 2 ? 0 : EPERM));

    make_mutex(&own, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    pthread_t thread = start(die_holding, &own);
    sem_wait(&has_begun);
    CHECK(pthread_mutex_lock(&own) == EOWNERDEAD && pthread_mutex_unlock(&own) == 0);
    result_of(thread);
    expect_no_recovery(&own);
    result_of(start(expect_no_recovery, &own));
}

static void *time_out(void *lock) {
    struct timespec deadline = in_ms(5);
    errno = OWN_ERRNO;
    CHECK(pthread_mutex_timedlock(&mutex, &deadline) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(lock, &deadline) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedwrlock(lock, &deadline) == ETIMEDOUT && errno == OWN_ERRNO);
    return NULL;
}

static void timeouts(void) {
    const struct timespec unsound = {0, -1};
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    CHECK(pthread_rwlock_timedwrlock(&lock, &unsound) == EINVAL);
    CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_rwlock_wrlock(&lock) == 0);
    CHECK(pthread_rwlock_rdlock(&lock) == EDEADLK);
    result_of(start(time_out, &lock));
    struct timespec deadline = in_ms(5);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &deadline) == ETIMEDOUT);
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY && pthread_mutex_unlock(&mutex) == 0);
    CHECK(sem_timedwait(&semaphore, &deadline) == -1 && errno == ETIMEDOUT);
    CHECK(sem_post(&semaphore) == 0 && sem_timedwait(&semaphore, &unsound) == -1 && errno == EINVAL);
    CHECK(sem_trywait(&semaphore) == 0);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);
}

/* A program finds this one by its name, and under spur does so in any glibc. */
static void probed_call(void) {
    int (*wait_by_clock)(sem_t *, clockid_t, const struct timespec *) = NULL;
    *(void **)&wait_by_clock = dlsym(RTLD_DEFAULT, "sem_clockwait");
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += deadline.tv_nsec >= 990000000;
    deadline.tv_nsec = (deadline.tv_nsec + 10000000) % 1000000000;
    if (wait_by_clock) {
        CHECK(wait_by_clock(&semaphore, CLOCK_MONOTONIC, &deadline) == -1 && errno == ETIMEDOUT);
        CHECK(now_s() >= (double)deadline.tv_sec + 1e-9 * (double)deadline.tv_nsec - 1e-4);
    }
    dlerror();
}

static void *post_later(void *unused) {
    pthread_mutex_lock(&mutex);
    sem_post(&has_begun);
    work_ms(10);
    pthread_mutex_unlock(&mutex);
    work_ms(10);
    sem_post(&semaphore);
    return unused;
}

static void errno_stays(void) {
    pthread_t thread = start(post_later, &semaphore);
    errno = OWN_ERRNO;
    CHECK(sem_wait(&has_begun) == 0 && pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(sem_wait(&semaphore) == 0 && result_of(thread) == &semaphore && errno == OWN_ERRNO);
    CHECK(dlerror() == NULL);
}

static void unlock(void *lock) {
    CHECK(pthread_mutex_trylock(lock) == EBUSY && pthread_mutex_unlock(lock) == 0);
}

static void *wait_for_good(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    sem_post(&has_begun);
    while (pthread_cond_wait(&condition, &mutex) == 0) {
    }
    pthread_cleanup_pop(1);
    return unused;
}

/* A mutex is no point of cancellation, and a semaphore is one even if it is free. */
static void *cancel_self(void *is_past_mutex) {
    pthread_cancel(pthread_self());
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    *(bool *)is_past_mutex = true;
    sem_wait(&semaphore);
    return NULL;
}

static void cancellation(void) {
    pthread_t thread = start(wait_for_good, NULL);
    sem_wait(&has_begun);
    work_ms(5);
    CHECK(pthread_cancel(thread) == 0 && result_of(thread) == PTHREAD_CANCELED);
    bool is_past_mutex = false;
    CHECK(pthread_mutex_trylock(&mutex) == 0 && sem_post(&semaphore) == 0);
    thread = start(cancel_self, &is_past_mutex);
    work_ms(10);
    pthread_mutex_unlock(&mutex);
    CHECK(result_of(thread) == PTHREAD_CANCELED && is_past_mutex && sem_trywait(&semaphore) == 0);
}

static void post(int number) {
    (void)number;
    sem_post(&semaphore);
}

static void posts_from_handler(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = post}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (int taken = 0; taken < 3000;) {
        int status = sem_wait(&semaphore);
        CHECK(status == 0 || errno == EINTR);
        taken += status == 0;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){{0}}, NULL);
    while (sem_trywait(&semaphore) == 0) {
    }
}

/* The child has threads of its own, while one of its parent's is waiting. */
static void forks(void) {
    pthread_t thread = start(wait_for_good, NULL);
    sem_wait(&has_begun);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pid_t child = fork();
    if (child == 0) {
        errno_stays();
        _exit(7);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    CHECK(pthread_cancel(thread) == 0 && result_of(thread) == PTHREAD_CANCELED);
}

#ifdef __x86_64__
int old_init(void **condition, const void *attributes);
int old_wait(void **condition, pthread_mutex_t *lock, const struct timespec *deadline);
int old_destroy(void **condition);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5\n.symver old_wait, pthread_cond_timedwait@GLIBC_2.2.5\n"
        ".symver old_destroy, pthread_cond_destroy@GLIBC_2.2.5");

/* The old kind is one pointer. */
static void old_condition_variables(void) {
    void *words[6] = {NULL, &mutex, &mutex, &mutex, &mutex, &mutex};
    struct timespec deadline = in_ms(1);
    CHECK(old_init(words, NULL) == 0 && pthread_mutex_lock(&mutex) == 0);
    CHECK(old_wait(words, &mutex, &deadline) == ETIMEDOUT && pthread_mutex_unlock(&mutex) == 0);
    CHECK(old_destroy(words) == 0 && words[1] == &mutex && words[4] == &mutex);
}
#endif

int main(void) {
    sem_init(&semaphore, 0, 0);
    sem_init(&has_begun, 0, 0);
    errno_stays();
    kinds_of_mutexes();
    timeouts();
    probed_call();
    cancellation();
    posts_from_handler();
    forks();
#ifdef __x86_64__
    old_condition_variables();
#endif
    puts("all is as promised");
    return 0;
}
