/* A helper rests on a futex, since that waits by the monotonic clock in every glibc. */
#include "recorder/core/helpers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>

#include "formats/journal/clock.h"
#include "recorder/core/guest.h"
#include "recorder/core/session.h"

enum { SECOND_NS = 1000000000, PATIENCE_S = 3, POLL_NS = 50000, STACK_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper *helpers;
static uint32_t aside_count;

void helper_wake(struct helper *helper) {
    __atomic_add_fetch(&helper->bell, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &helper->bell, FUTEX_WAKE_PRIVATE, 1);
}

/* False if the thread is to end. It has then let go of the helper. */
static bool goes_on(struct helper *helper, uint32_t *starts) {
    pthread_mutex_lock(&lock);
    bool is_needed = helper->is_wanted && aside_count == 0;
    *starts = helper->starts;
    __atomic_store_n(&helper->system_id, system_thread_id(), __ATOMIC_RELAXED);
    __atomic_store_n(&helper->has_thread, is_needed, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return is_needed;
}

static void serve(void *data) {
    struct helper *helper = data;
    uint32_t starts = 0;
    pthread_setname_np(pthread_self(), helper->name);
    uint32_t heard = __atomic_load_n(&helper->bell, __ATOMIC_ACQUIRE);
    while (goes_on(helper, &starts)) {
        uint32_t bell = __atomic_load_n(&helper->bell, __ATOMIC_ACQUIRE);
        if (bell == heard && clock_ns(CLOCK_MONOTONIC) < helper->due_ns) {
            struct timespec due = {(time_t)(helper->due_ns / SECOND_NS), (long)(helper->due_ns % SECOND_NS)};
            syscall(SYS_futex, &helper->bell, FUTEX_WAIT_BITSET_PRIVATE, heard, &due, NULL, FUTEX_BITSET_MATCH_ANY);
            continue;
        }
        heard = bell;
        uint64_t rest_ns = helper->work();
        pthread_mutex_lock(&lock);
        helper->is_wanted = rest_ns != HELPER_DONE || helper->starts != starts;
        helper->due_ns = rest_ns == HELPER_DONE ? 0 : clock_ns(CLOCK_MONOTONIC) + rest_ns;
        pthread_mutex_unlock(&lock);
    }
}

static void *run_thread(void *helper) {
    guest_visit(serve, helper);
    return NULL;
}

/* Needs the lock. The usual stack follows `ulimit -s`, which may be gigabytes. A small one fails if the program's
 * thread-local variables do not fit in it. */
static bool give_thread(struct helper *helper) {
    if (helper->has_thread || !helper->is_wanted || aside_count > 0)
        return true;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    bool has_started = pthread_create(&thread, guest_is_sanitized() ? NULL : &small, run_thread, helper) == 0 ||
                       pthread_create(&thread, NULL, run_thread, helper) == 0;
    pthread_attr_destroy(&small);
    if (has_started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    __atomic_store_n(&helper->has_thread, has_started, __ATOMIC_RELEASE);
    return has_started;
}

bool helper_start(struct helper *helper, uint64_t rest_ns) {
    pthread_mutex_lock(&lock);
    if (!helper->is_listed) {
        helper->next = helpers;
        helpers = helper;
    }
    if (!helper->is_wanted && !helper->has_thread)
        helper->due_ns = clock_ns(CLOCK_MONOTONIC) + rest_ns;
    helper->is_listed = helper->is_wanted = true;
    helper->starts++;
    bool has_started = give_thread(helper);
    pthread_mutex_unlock(&lock);
    return has_started;
}

/* The kernel still counts a thread for a moment after pthread_join would have returned. */
static bool is_there(const struct helper *helper) {
    if (helper_is_running(helper))
        return true;
    pid_t system_id = __atomic_load_n(&helper->system_id, __ATOMIC_RELAXED);
    return system_id != 0 && syscall(SYS_tgkill, getpid(), system_id, 0) == 0;
}

bool helpers_step_aside(void) {
    pthread_mutex_lock(&lock);
    aside_count++;
    struct helper *first = helpers;
    pthread_mutex_unlock(&lock);
    bool was_any = false;
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)PATIENCE_S * SECOND_NS;
    for (struct helper *helper = first; helper; helper = helper->next) {
        was_any |= is_there(helper);
        helper_wake(helper);
    }
    for (struct helper *helper = first; helper; helper = helper->next)
        while (is_there(helper) && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
            nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    /* This orders all that they did before what follows, in a way that a checker of races can see. */
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return was_any;
}

void helpers_come_back(void) {
    pthread_mutex_lock(&lock);
    aside_count--;
    for (struct helper *helper = helpers; helper; helper = helper->next)
        give_thread(helper);
    pthread_mutex_unlock(&lock);
}

static void step_aside(void *had_helpers) {
    *(bool *)had_helpers = helpers_step_aside();
}

static void come_back(void *unused) {
    (void)unused;
    helpers_come_back();
}

long call_alone(long (*call)(void *data, bool had_helpers), void *data) {
    bool had_helpers = false;
    bool are_aside = session.asked && session_is_this_process() && guest_visit(step_aside, &had_helpers);
    long result = call(data, had_helpers);
    if (are_aside)
        guest_visit(come_back, NULL);
    return result;
}

void helpers_forget(void) {
    pthread_mutex_init(&lock, NULL);
    aside_count = 0;
    for (struct helper *helper = helpers; helper; helper = helper->next) {
        helper->is_wanted = helper->has_thread = false;
        helper->system_id = 0;
    }
}
