/* POSIX threads, with a planted wait of each kind. The argument chooses one. */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stopwatch.h"

enum { LATE_MS = 200, FLOOD = 10000 };

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static bool has_begun, is_ready;
static double asked_s, given_s;

static pthread_t start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

/* These two wait for the other thread in a way that is not recorded. */
static void ask(void) {
    while (!__atomic_load_n(&has_begun, __ATOMIC_ACQUIRE))
        work_ms(1);
    asked_s = now_s();
}

static void await_end(pthread_t thread) {
    while (pthread_tryjoin_np(thread, NULL) != 0)
        work_ms(1);
}

static void be_late(void) {
    __atomic_store_n(&has_begun, true, __ATOMIC_RELEASE);
    work_ms(LATE_MS);
    given_s = now_s();
}

static void finish(pthread_t thread, const char *key) {
    await_end(thread);
    expect(key, positive(given_s - asked_s));
}

NOT_INLINED static void *hold_mutex(void *unused) {
    pthread_mutex_lock(&mutexes[0]);
    be_late();
    pthread_mutex_unlock(&mutexes[0]);
    return unused;
}

NOT_INLINED static void mutex(void) {
    pthread_t thread = start(hold_mutex, NULL);
    ask();
    pthread_mutex_lock(&mutexes[0]); /* mutex */
    pthread_mutex_unlock(&mutexes[0]);
    finish(thread, "lock_s");
}

NOT_INLINED static void *read_slowly(void *unused) {
    pthread_rwlock_rdlock(&rwlock);
    be_late();
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

NOT_INLINED static void writer(void) {
    pthread_t thread = start(read_slowly, NULL);
    ask();
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    pthread_rwlock_wrlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    finish(thread, "lock_s");
}

NOT_INLINED static void *signal_late(void *unused) {
    be_late();
    pthread_mutex_lock(&mutexes[0]);
    is_ready = true;
    pthread_mutex_unlock(&mutexes[0]);
    pthread_cond_signal(&condition);
    return unused;
}

static void await_readiness(void) {
    pthread_mutex_lock(&mutexes[0]);
    while (!is_ready)
        pthread_cond_wait(&condition, &mutexes[0]);
    pthread_mutex_unlock(&mutexes[0]);
}

NOT_INLINED static void signalled(void) {
    pthread_t thread = start(signal_late, NULL);
    ask();
    await_readiness();
    finish(thread, "thread_wait_s");
}

/* A thread's signals have records only once it is a millisecond old. */
NOT_INLINED static void *signal_and_linger(void *unused) {
    usleep(2000);
    pthread_mutex_lock(&mutexes[0]);
    is_ready = true;
    asked_s = now_s();
    pthread_cond_signal(&condition);
    be_late();
    pthread_mutex_unlock(&mutexes[0]);
    return unused;
}

/* It is woken at once, and then needs the mutex. */
NOT_INLINED static void woken_too_early(void) {
    pthread_mutex_lock(&mutexes[0]);
    pthread_t thread = start(signal_and_linger, NULL);
    while (!is_ready)
        pthread_cond_wait(&condition, &mutexes[0]);
    pthread_mutex_unlock(&mutexes[0]);
    finish(thread, "lock_s");
}

NOT_INLINED static void *post_late(void *unused) {
    be_late();
    sem_post(&semaphore);
    return unused;
}

NOT_INLINED static void posted(void) {
    pthread_t thread = start(post_late, NULL);
    ask();
    CHECK(sem_wait(&semaphore) == 0);
    finish(thread, "thread_wait_s");
}

NOT_INLINED static void *end_late(void *unused) {
    be_late();
    return unused;
}

NOT_INLINED static void joined(void) {
    pthread_t thread = start(end_late, NULL);
    ask();
    pthread_join(thread, NULL);
    expect("thread_wait_s", positive(given_s - asked_s));
}

static void destroy_late(void *unused) {
    end_late(unused);
}

static void *set_key(void *key) {
    CHECK(pthread_setspecific(*(pthread_key_t *)key, key) == 0);
    return NULL;
}

NOT_INLINED static void destroyed(void) {
    pthread_key_t key;
    CHECK(pthread_key_create(&key, destroy_late) == 0);
    pthread_t thread = start(set_key, &key);
    ask();
    pthread_join(thread, NULL);
    expect("thread_wait_s", positive(given_s - asked_s));
}

NOT_INLINED static void *arrive_late(void *unused) {
    be_late();
    pthread_barrier_wait(&barrier);
    return unused;
}

NOT_INLINED static void met(void) {
    pthread_t thread = start(arrive_late, NULL);
    ask();
    pthread_barrier_wait(&barrier);
    finish(thread, "thread_barrier_s");
}

static void *lock_alone(void *own) {
    for (int i = 0; i < FLOOD; i++) {
        pthread_mutex_lock(own);
        pthread_mutex_unlock(own);
        pthread_rwlock_rdlock(&rwlock);
        pthread_rwlock_unlock(&rwlock);
        pthread_cond_signal(&condition);
        sem_post(&semaphore);
        sem_wait(&semaphore);
    }
    work_ms(5);
    return NULL;
}

static void uncontended(void) {
    sem_post(&semaphore);
    sem_post(&semaphore);
    pthread_t thread = start(lock_alone, &mutexes[0]);
    lock_alone(&mutexes[1]);
    pthread_join(thread, NULL);
}

/* For samples to find. */
NOT_INLINED static void busy_locking(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;) {
        for (int i = 0; i < FLOOD; i++) {
            pthread_mutex_lock(&mutexes[0]);
            pthread_mutex_unlock(&mutexes[0]);
        }
    }
}

static void *meet_often(void *unused) {
    for (int i = 0; i < FLOOD; i++)
        pthread_barrier_wait(&barrier);
    return unused;
}

static void barrier_flood(void) {
    pthread_t thread = start(meet_often, NULL);
    meet_often(NULL);
    pthread_join(thread, NULL);
}

static void *do_nothing(void *unused) {
    return unused;
}

static void short_threads(void) {
    for (int i = 0; i < 10000; i++)
        pthread_join(start(do_nothing, NULL), NULL);
}

static void *meet_once(void *unused) {
    pthread_barrier_wait(&barrier);
    return unused;
}

static void many_threads(void) {
    for (int i = 0; i < 1000; i++) {
        pthread_t thread = start(meet_once, NULL);
        meet_once(NULL);
        pthread_join(thread, NULL);
    }
}

static void crowd(void) {
    enum { COUNT = 300 };
    pthread_t threads[COUNT];
    pthread_barrier_init(&barrier, NULL, COUNT);
    for (int i = 0; i < COUNT; i++)
        threads[i] = start(meet_once, NULL);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
}

static void *meet_and_work(void *unused) {
    meet_once(NULL);
    for (volatile long i = 0; i < 20000000; i++) {
    }
    return unused;
}

/* After so many threads, all share tracks. */
static void late_waves(void) {
    many_threads();
    work_ms(LATE_MS);
    for (int wave = 0; wave < 30; wave++) {
        pthread_t thread = start(meet_and_work, NULL);
        meet_once(NULL);
        pthread_join(thread, NULL);
    }
}

static void *park(void *unused) {
    await_readiness();
    return unused;
}

static void parked(void) {
    start(park, NULL);
    work_ms(20);
    start(park, NULL);
    pthread_join(start(end_late, NULL), NULL);
}

static void *time_out_often(void *count) {
    double parked_s = 0;
    for (int i = 0; i < *(int *)count; i++) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_nsec += LATE_MS * 1000000L / *(int *)count;
        due = (struct timespec){due.tv_sec + due.tv_nsec / 1000000000, due.tv_nsec % 1000000000};
        double begin_s = now_s();
        CHECK(sem_timedwait(&semaphore, &due) != 0);
        parked_s += now_s() - begin_s;
    }
    work_ms(LATE_MS);
    expect("parked_s", parked_s);
    return NULL;
}

static void few_timeouts(void) {
    await_end(start(time_out_often, &(int){8}));
}

static void many_timeouts(void) {
    await_end(start(time_out_often, &(int){400}));
}

static void print_lateness(void) {
    expect("late_s", now_s() - given_s);
}

static void main_leaves(void) {
    CHECK(atexit(print_lateness) == 0);
    start(end_late, NULL);
    pthread_exit(NULL);
}

static void *outlive_main(void *main_thread) {
    pthread_join(*(pthread_t *)main_thread, NULL);
    be_late();
    exit(0);
}

static void other_exits(void) {
    static pthread_t main_thread;
    main_thread = pthread_self();
    start(outlive_main, &main_thread);
    pthread_exit(NULL);
}

/* It has threads, and spends its time waiting for the program that it has started. */
static void launcher(void) {
    pid_t child = fork();
    if (child == 0) {
        execl(getenv("LAUNCHED"), "launched", "closing_barrier", (char *)NULL);
        _exit(1);
    }
    pthread_join(start(do_nothing, NULL), NULL);
    CHECK(waitpid(child, NULL, 0) == child);
}

/* Two children do the same work, and one of them also starts a thread. */
static void two_workers(void) {
    pthread_join(start(do_nothing, NULL), NULL);
    for (int worker = 0; worker < 2; worker++) {
        if (fork() != 0)
            continue;
        busy_locking();
        if (worker == 0)
            joined();
        exit(0);
    }
    while (wait(NULL) > 0) {
    }
}

static void *take_both(void *first) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    pthread_mutex_lock(first == &mutexes[0] ? &mutexes[1] : &mutexes[0]);
    return NULL;
}

static void deadlock(void) {
    start(take_both, &mutexes[1]);
    take_both(&mutexes[0]);
}

static void late_deadlock(void) {
    many_threads();
    deadlock();
}

int main(int count, char **arguments) {
    static const struct mode modes[] = {{"mutex", mutex},
                                        {"writer", writer},
                                        {"signalled", signalled},
                                        {"woken_too_early", woken_too_early},
                                        {"posted", posted},
                                        {"joined", joined},
                                        {"destroyed", destroyed},
                                        {"met", met},
                                        {"uncontended", uncontended},
                                        {"busy_locking", busy_locking},
                                        {"barrier_flood", barrier_flood},
                                        {"short_threads", short_threads},
                                        {"many_threads", many_threads},
                                        {"crowd", crowd},
                                        {"late_waves", late_waves},
                                        {"late_deadlock", late_deadlock},
                                        {"parked", parked},
                                        {"few_timeouts", few_timeouts},
                                        {"many_timeouts", many_timeouts},
                                        {"main_leaves", main_leaves},
                                        {"other_exits", other_exits},
                                        {"launcher", launcher},
                                        {"two_workers", two_workers},
                                        {"deadlock", deadlock},
                                        {0}};
    sem_init(&semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
