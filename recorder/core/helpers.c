/* Unless it watches descriptors, the thread rests on a futex, since that waits by the monotonic clock in every glibc.
 */
#include "recorder/core/helpers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>

#include "formats/journal/clock.h"
#include "recorder/core/guest.h"
#include "recorder/core/session.h"
#include "recorder/core/watching.h"

enum { SECOND_NS = 1000000000, PATIENCE_S = 3, POLL_NS = 50000, STACK_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct helper *helpers;
static uint32_t aside_count, bell;
static bool has_thread;
static pid_t system_id;
static THREAD_LOCAL bool is_helper;

bool helper_is_calling(void) {
    return is_helper;
}

static void ring_bell(void) {
    __atomic_add_fetch(&bell, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &bell, FUTEX_WAKE_PRIVATE, 1);
    watching_interrupt();
}

void helper_wake(struct helper *helper) {
    __atomic_store_n(&helper->is_woken, true, __ATOMIC_RELEASE);
    ring_bell();
}

/* Needs the lock. */
static bool is_thread_needed(void) {
    const struct helper *helper = helpers;
    while (helper && !helper->is_wanted)
        helper = helper->next;
    return helper && aside_count == 0;
}

/* These two need the lock, and let go of it meanwhile. */
static void do_work(struct helper *helper) {
    uint32_t starts = helper->starts;
    pthread_mutex_unlock(&lock);
    uint64_t rest_ns = helper->work();
    pthread_mutex_lock(&lock);
    helper->is_wanted = rest_ns != HELPER_DONE || helper->starts != starts;
    helper->due_ns = rest_ns == HELPER_DONE ? 0 : clock_ns(CLOCK_MONOTONIC) + rest_ns;
    __atomic_store_n(&helper->is_running, helper->is_wanted, __ATOMIC_RELEASE);
}

static void rest(uint32_t heard) {
    uint64_t due_ns = UINT64_MAX;
    bool is_asked = false;
    for (const struct helper *helper = helpers; helper; helper = helper->next)
        is_asked |= helper->is_wanted && !helper->is_deaf && helper_is_watching(helper);
    bool watches = is_asked && watching_goes_on();
    for (struct helper *helper = helpers; helper; helper = helper->next) {
        due_ns = helper->is_wanted && helper->due_ns < due_ns ? helper->due_ns : due_ns;
        if (is_asked && !watches)
            __atomic_store_n(&helper->is_watching, false, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t rest_ns = due_ns < now_ns || __atomic_load_n(&bell, __ATOMIC_SEQ_CST) != heard ? 0 : due_ns - now_ns;
    void *owners[8];
    for (size_t count = watches ? watching_rest(rest_ns, owners, LENGTH(owners)) : 0; count > 0; count--) {
        struct helper *owner = owners[count - 1];
        if (!owner->is_deaf)
            __atomic_store_n(&owner->is_woken, true, __ATOMIC_RELAXED);
    }
    if (!watches && rest_ns > 0)
        syscall(SYS_futex, &bell, FUTEX_WAIT_PRIVATE, heard,
                &(struct timespec){(time_t)(rest_ns / SECOND_NS), (long)(rest_ns % SECOND_NS)});
    pthread_mutex_lock(&lock);
}

static void serve(void *unused) {
    (void)unused;
    is_helper = true;
    pthread_setname_np(pthread_self(), "spur helper");
    pthread_mutex_lock(&lock);
    __atomic_store_n(&system_id, system_thread_id(), __ATOMIC_RELAXED);
    while (is_thread_needed()) {
        uint32_t heard = __atomic_load_n(&bell, __ATOMIC_ACQUIRE);
        for (struct helper *helper = helpers; helper; helper = helper->next)
            if (helper->is_wanted && (__atomic_exchange_n(&helper->is_woken, false, __ATOMIC_ACQUIRE) ||
                                      clock_ns(CLOCK_MONOTONIC) >= helper->due_ns))
                do_work(helper);
        if (is_thread_needed())
            rest(heard);
    }
    for (struct helper *helper = helpers; helper; helper = helper->next)
        __atomic_store_n(&helper->is_running, false, __ATOMIC_RELEASE);
    __atomic_store_n(&has_thread, false, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}

static void *run_thread(void *unused) {
    guest_visit(serve, unused);
    return NULL;
}

/* The kernel still counts a thread for a moment after pthread_join would have returned. */
static bool is_there(void) {
    if (__atomic_load_n(&has_thread, __ATOMIC_ACQUIRE))
        return true;
    pid_t id = __atomic_load_n(&system_id, __ATOMIC_RELAXED);
    return id != 0 && syscall(SYS_tgkill, getpid(), id, 0) == 0;
}

/* The usual stack follows `ulimit -s`, which may be gigabytes. A small one fails if the program's thread-local
 * variables do not fit in it. */
static bool start_thread(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    bool has_started = pthread_create(&thread, guest_is_sanitized() ? NULL : &small, run_thread, NULL) == 0 ||
                       pthread_create(&thread, NULL, run_thread, NULL) == 0;
    pthread_attr_destroy(&small);
    if (has_started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

/* Needs the lock. */
static bool give_thread(void) {
    if (!is_thread_needed())
        return true;
    __atomic_store_n(&has_thread, has_thread || start_thread(), __ATOMIC_RELEASE);
    for (struct helper *helper = helpers; helper; helper = helper->next)
        __atomic_store_n(&helper->is_running, has_thread && helper->is_wanted, __ATOMIC_RELEASE);
    return has_thread;
}

bool helper_start(struct helper *helper, uint64_t rest_ns) {
    pthread_mutex_lock(&lock);
    if (!helper->is_listed) {
        helper->next = helpers;
        helpers = helper;
    }
    if (!helper->is_wanted)
        helper->due_ns = clock_ns(CLOCK_MONOTONIC) + rest_ns;
    if (!helper->is_wanted && has_thread)
        ring_bell();
    helper->is_listed = helper->is_wanted = true;
    helper->starts++;
    bool has_started = give_thread();
    pthread_mutex_unlock(&lock);
    return has_started;
}

bool helpers_have_thread(void) {
    return __atomic_load_n(&has_thread, __ATOMIC_ACQUIRE);
}

void helpers_wake_all(void) {
    pthread_mutex_lock(&lock);
    for (struct helper *helper = helpers; helper; helper = helper->next)
        if (helper->is_wanted)
            helper_wake(helper);
    pthread_mutex_unlock(&lock);
}

bool helper_watch(struct helper *helper, int descriptor) {
    pthread_mutex_lock(&lock);
    bool is_watched = watching_add(descriptor, helper);
    if (is_watched && !__atomic_exchange_n(&helper->is_watching, true, __ATOMIC_RELAXED))
        ring_bell();
    pthread_mutex_unlock(&lock);
    return is_watched;
}

bool helpers_step_aside(void) {
    pthread_mutex_lock(&lock);
    aside_count++;
    pthread_mutex_unlock(&lock);
    bool was_there = is_there();
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)PATIENCE_S * SECOND_NS;
    ring_bell();
    while (is_there() && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    /* This orders all that it did before what follows, in a way that a checker of races can see. */
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return was_there;
}

void helpers_come_back(void *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
    aside_count -= aside_count > 0;
    give_thread();
    pthread_mutex_unlock(&lock);
}

static void step_aside(void *had_helpers) {
    *(bool *)had_helpers = helpers_step_aside();
}

long call_alone(long (*call)(void *data, bool had_helpers), void *data) {
    bool had_helpers = false;
    bool are_aside = session.asked && session_is_this_process() && guest_visit(step_aside, &had_helpers);
    long result = call(data, had_helpers);
    if (are_aside)
        guest_visit(helpers_come_back, NULL);
    return result;
}

void helpers_forget(void) {
    pthread_mutex_init(&lock, NULL);
    aside_count = 0;
    has_thread = false;
    system_id = 0;
    watching_forget();
    for (struct helper *helper = helpers; helper; helper = helper->next)
        helper->is_wanted = helper->is_running = helper->is_watching = false;
}
