/* Start, fork and exit of the process. No signal is handled: the journal needs no last words. */
#include "recorder/core/lifetime.h"

#include <stdlib.h>

#include "formats/journal/deaths.h"
#include "formats/model/record.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/heartbeat.h"
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/sampling.h"
#include "recorder/core/threads.h"

/* The lock is held across fork, so that the child gets the table of regions in one piece. */
static THREAD_LOCAL bool locked_for_fork;

static void before_fork(void) {
    struct visit visit;
    locked_for_fork = visit_begin(&visit);
    if (locked_for_fork) {
        pthread_mutex_lock(&session.lock);
        visit_end(&visit);
    }
}

static void after_fork(void) {
    if (locked_for_fork)
        pthread_mutex_unlock(&session.lock);
}

static void after_fork_in_child(void) {
    struct visit visit;
    bool visiting = visit_begin(&visit);
    threads_forget();
    memory_forget();
    heartbeat_forget();
    clock_offsets_forget();
    session_restart();
    after_fork();
    if (visiting)
        visit_end(&visit);
}

/* Nothing is closed, so handlers, destructors and threads that run later are still recorded. */
static void at_exit(int status, void *unused) {
    (void)unused;
    sampling_ends(ENDING_BY_EXIT);
    if (current_thread && meters_are_on() && session_is_this_process())
        meters_read(current_thread);
    struct visit visit;
    if (!session_enter(&visit))
        return;
    if (session_is_this_process()) {
        threads_exit();
        session_exit(status & 0xFF);
        threads_settle();
    }
    session_leave(&visit);
}

/* A signal may have struck this very thread in fork, with the lock held, so the wait has an end. */
static bool visit_for_ending(struct visit *visit) {
    if (session_state() != SESSION_RECORDING || !session_is_this_process() || !visit_begin(visit))
        return false;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&session.lock, &deadline) == 0)
        return true;
    visit_end(visit);
    return false;
}

static bool is_ending;

/* The rings are left as they are, since compressing them could allocate. */
void process_ends(int64_t status) {
    sampling_ends(status == EXIT_STATUS_UNKNOWN ? ENDING_BY_EXEC : ENDING_AT_ONCE);
    struct visit visit;
    if (!visit_for_ending(&visit))
        return;
    is_ending = session.state == SESSION_RECORDING && session.journal.header->state == JOURNAL_RECORDING;
    session_exit(status);
    session_leave(&visit);
}

void process_goes_on(void) {
    sampling_ends(ENDING_FAILED);
    struct visit visit;
    if (!visit_for_ending(&visit))
        return;
    if (is_ending && session.state == SESSION_RECORDING)
        journal_resume(&session.journal);
    is_ending = false;
    session_leave(&visit);
}

void child_was_killed(int pid, int signal) {
    struct visit visit;
    if (!session.asked || !session.folder[0] || !visit_begin(&visit))
        return;
    death_note(session.folder, (uint64_t)pid, signal);
    visit_end(&visit);
}

/* Where dlopen loaded the recorder, at_exit runs before the destructors, which may have other threads record. */
__attribute__((destructor(101))) static void at_unload(void) {
    struct visit visit;
    if (!session_is_this_process() || !session_enter(&visit))
        return;
    session_save();
    session_leave(&visit);
}

__attribute__((constructor(101))) static void at_start(void) {
    struct visit visit;
    if (!session_enter(&visit))
        return;
    pthread_mutex_unlock(&session.lock);
    session_invite_children();
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    if (session.asked)
        on_exit(at_exit, NULL);
    visit_end(&visit);
}
