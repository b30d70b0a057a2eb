/* The handlers around fork, and the start of a child. */
#include "recorder/core/forks.h"

#include "recorder/core/budget.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/definitions.h"
#include "recorder/core/memory.h"
#include "recorder/core/paths.h"
#include "recorder/core/sampling.h"
#include "recorder/core/skipped.h"
#include "recorder/core/tail.h"
#include "recorder/core/threads.h"
#include "recorder/heap/heap.h"
#include "recorder/stacks/python.h"
#include "recorder/stacks/stacks.h"

enum awareness { UNAWARE, BEGINNING, AWARE };

static enum awareness *awareness;
static THREAD_LOCAL bool is_in_fork, is_aside_for_python;
static uint32_t forks_under_way;

enum { PATIENCE_STEPS = 2000, STEP_US = 100 };

static bool is_another_in_fork(void) {
    return !is_in_fork && __atomic_load_n(&forks_under_way, __ATOMIC_RELAXED) > 0;
}

void forks_let_pass(void) {
    for (int step = 0; step < PATIENCE_STEPS && is_another_in_fork(); step++)
        usleep(STEP_US);
}

/* The session's lock is not held across fork, since other libraries' handlers run after this one, and may record or
 * wait for a thread that does. Taking it once lets a definition that is under way finish. ThreadSanitizer gives up in
 * the child of a process with several threads, and no sanitizer guards its own locks against them. */
static void prepare(void *unused) {
    (void)unused;
    is_aside_for_python = session.asked && system_thread_id() == getpid() && python_minds_threads();
    if (guest_is_sanitized() || is_aside_for_python)
        helpers_step_aside();
    sampling_forks(FORK_COMES);
    stacks_forks(FORK_COMES);
    pthread_mutex_lock(&session.lock);
    is_in_fork = true;
    __atomic_add_fetch(&forks_under_way, 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&session.lock);
}

/* From 3.12 on, Python counts the threads after a fork, and prints a warning if there are several. */
static int come_back_later(void *unused) {
    guest_visit(helpers_come_back, unused);
    return 0;
}

static void go_on(void *unused) {
    (void)unused;
    is_in_fork = false;
    __atomic_sub_fetch(&forks_under_way, 1, __ATOMIC_RELAXED);
    stacks_forks(FORK_IN_PARENT);
    sampling_forks(FORK_IN_PARENT);
    if (is_aside_for_python ? !python_call_soon(come_back_later) : guest_is_sanitized())
        helpers_come_back(NULL);
}

static void begin_child(void) {
    bool had_handlers = is_in_fork;
    is_in_fork = false;
    __atomic_store_n(&forks_under_way, 0, __ATOMIC_RELAXED);
    pthread_mutex_init(&session.lock, NULL);
    session.openings = (struct openings){0};
    helpers_forget();
    if (!had_handlers && guest_is_sanitized())
        helpers_step_aside(); /* for good, since they did not before the fork */
    threads_forget();
    memory_forget();
    clock_offsets_forget();
    budget_forget();
    tail_forget();
    skipped_forget();
    paths_forget();
    session_restart();
    if (!definitions_inherit()) {
        struct error error;
        error_set(&error, "a child was made while another thread was registering a name");
        session_stop(&error);
    }
    stacks_forks(had_handlers ? FORK_IN_CHILD : FORK_WAS_UNSEEN);
    sampling_forks(had_handlers ? FORK_IN_CHILD : FORK_WAS_UNSEEN);
}

/* Another library's handler may start a thread before spur's has run, which then leaves this to the one that forked. */
void forks_notice(void) {
    enum awareness *own = __atomic_load_n(&awareness, __ATOMIC_ACQUIRE);
    enum awareness found;
    for (int step = 0; own && (found = __atomic_load_n(own, __ATOMIC_ACQUIRE)) != AWARE; step++) {
        if (found == BEGINNING || (is_another_in_fork() && step < PATIENCE_STEPS)) {
            usleep(STEP_US);
        } else if (__atomic_compare_exchange_n(own, &found, BEGINNING, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            begin_child();
            __atomic_store_n(own, AWARE, __ATOMIC_RELEASE);
        }
    }
}

static void before_fork(void) {
    guest_visit(prepare, NULL);
}

static void after_fork(void) {
    if (is_in_fork)
        guest_visit(go_on, NULL);
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* An old kernel has not wiped it. */
static void after_fork_in_child(void) {
    if (is_in_fork)
        __atomic_store_n(awareness, UNAWARE, __ATOMIC_RELAXED);
    guest_visit(do_nothing, NULL);
}

void forks_watch(void) {
    static enum awareness never_wiped;
    enum awareness *page = session.asked ? heap_pages_wiped_by_fork(sizeof *page) : NULL;
    page = page ? page : &never_wiped;
    *page = AWARE;
    __atomic_store_n(&awareness, page, __ATOMIC_RELEASE);
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}
