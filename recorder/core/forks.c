/* The handlers around fork, and the start of a child. */
#include "recorder/core/forks.h"

#include "recorder/core/budget.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/memory.h"
#include "recorder/core/sampling.h"
#include "recorder/core/skipped.h"
#include "recorder/core/threads.h"
#include "recorder/heap/heap.h"

enum awareness { UNAWARE, BEGINNING, AWARE };

static enum awareness *awareness;
static THREAD_LOCAL bool is_in_fork;
static bool is_any_in_fork;

static void set_in_fork(bool is) {
    is_in_fork = is;
    __atomic_store_n(&is_any_in_fork, is, __ATOMIC_RELAXED);
}

/* The lock is held across fork, so that the child gets the table of regions in one piece. A sanitizer's own locks are
 * not, and ThreadSanitizer gives up in the child of a process with several threads. */
static void prepare(void *unused) {
    (void)unused;
    if (guest_is_sanitized())
        helpers_step_aside();
    sampling_forks(FORK_COMES);
    pthread_mutex_lock(&session.lock);
    set_in_fork(true);
}

static void go_on(void *unused) {
    (void)unused;
    set_in_fork(false);
    pthread_mutex_unlock(&session.lock);
    sampling_forks(FORK_IN_PARENT);
    if (guest_is_sanitized())
        helpers_come_back();
}

static void begin_child(void) {
    bool had_handlers = is_in_fork;
    bool is_whole = had_handlers || pthread_mutex_trylock(&session.lock) == 0;
    set_in_fork(false);
    helpers_forget();
    if (!had_handlers && guest_is_sanitized())
        helpers_step_aside(); /* for good, since they did not before the fork */
    threads_forget();
    memory_forget();
    clock_offsets_forget();
    budget_forget();
    skipped_forget();
    session_restart();
    if (!is_whole) {
        struct error error;
        error_set(&error, "a child was made without fork's handlers while another thread was inside the recorder");
        session_stop(&error);
    }
    pthread_mutex_unlock(&session.lock);
    sampling_forks(had_handlers ? FORK_IN_CHILD : FORK_WAS_UNSEEN);
}

/* Another library's handler may start a thread before spur's has run, which then leaves this to the one that forked. */
void forks_notice(void) {
    enum { PATIENCE_STEPS = 10000, STEP_US = 100 };
    enum awareness *own = __atomic_load_n(&awareness, __ATOMIC_ACQUIRE);
    enum awareness found;
    for (int step = 0; own && (found = __atomic_load_n(own, __ATOMIC_ACQUIRE)) != AWARE; step++) {
        bool is_anothers = !is_in_fork && __atomic_load_n(&is_any_in_fork, __ATOMIC_RELAXED) && step < PATIENCE_STEPS;
        if (found == BEGINNING || is_anothers) {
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
