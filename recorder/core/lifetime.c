/* Start and end of the process. A mapped journal needs no last words, so the only signal that is caught is SIGTERM, in
 * a forked worker whose rings are in memory. */
#include "recorder/core/lifetime.h"

#include <signal.h>
#include <stdlib.h>

#include "formats/model/record.h"
#include "recorder/core/forks.h"
#include "recorder/core/meters.h"
#include "recorder/core/sampling.h"
#include "recorder/core/threads.h"

static struct {
    pid_t process; /* 0 until the exit */
    int status;
} exited;

void lifetime_mark_if_exited(void) {
    if (exited.process != getpid())
        return;
    threads_exit();
    session_exit(exited.status & 0xFF);
    threads_settle();
}

static void mark_exit(void *status) {
    if (!session_is_this_process())
        return;
    exited.process = getpid();
    exited.status = *(const int *)status;
    lifetime_mark_if_exited();
}

static void write_tracks(void *unused) {
    (void)unused;
    tracks_write_all(true);
}

/* Nothing is closed, so handlers, destructors and threads that run later are still recorded. */
static void at_exit(int status, void *unused) {
    (void)unused;
    sampling_ends(ENDING_BY_EXIT);
    if (session_has_own_journal()) {
        tracks_write_held();
        guest_visit(write_tracks, NULL);
    }
    if (thread_if_attached() && meters_are_on() && session_is_this_process())
        meters_read(current_thread);
    session_visit(mark_exit, &status);
}

/* Another thread may be stuck with the lock on a disk that hangs, so the wait has an end. */
static bool lock_for_ending(void) {
    return lock_within(&session.lock, 1);
}

static bool is_ending;

static bool write_tracks_and_lock(void) {
    if (!lock_for_ending())
        return false;
    pthread_mutex_unlock(&session.lock);
    tracks_write_all(true);
    return lock_for_ending();
}

/* The rings are left as they are: a signal may have struck in the midst of a record. */
static void mark_end(void *status) {
    if (!write_tracks_and_lock())
        return;
    is_ending = session.state == SESSION_RECORDING && session.journal.header->state == JOURNAL_RECORDING;
    session_exit(*(const int64_t *)status);
    pthread_mutex_unlock(&session.lock);
}

static void unmark_end(void *unused) {
    (void)unused;
    if (!lock_for_ending())
        return;
    if (is_ending && session.state == SESSION_RECORDING)
        journal_resume(&session.journal);
    is_ending = false;
    pthread_mutex_unlock(&session.lock);
}

void process_ends(int64_t status) {
    sampling_ends(status == EXIT_STATUS_UNKNOWN ? ENDING_BY_EXEC : ENDING_AT_ONCE);
    if (session_has_own_journal())
        guest_visit(mark_end, &status);
}

void process_goes_on(void) {
    sampling_ends(ENDING_FAILED);
    if (session_has_own_journal())
        guest_visit(unmark_end, NULL);
}

static void save_last_records(void *unused) {
    (void)unused;
    if (!write_tracks_and_lock())
        return;
    if (session.state == SESSION_RECORDING)
        journal_beat(&session.journal, clock_pair_now(session.use_counter));
    session_save();
    pthread_mutex_unlock(&session.lock);
}

/* A handler that the program has installed since may pass the signal on to this one, and must not die of that. */
static void on_termination(int number) {
    struct sigaction present;
    if (session_has_own_journal())
        guest_visit(save_last_records, NULL);
    if (sigaction(number, NULL, &present) == 0 && present.sa_handler == on_termination &&
        signal(number, SIG_DFL) != SIG_ERR)
        (void)raise(number);
}

void worker_expects_dismissal(void) {
    struct sigaction present;
    if (sigaction(SIGTERM, NULL, &present) == 0 && present.sa_handler == SIG_DFL && getpid() != 1)
        sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_termination}, NULL);
}

static void save(void *unused) {
    (void)unused;
    session_save();
}

static void end_helpers(void *unused) {
    (void)unused;
    helpers_step_aside();
}

/* Where dlopen loaded the recorder, at_exit runs before the destructors, which may have other threads record. */
__attribute__((destructor(101))) static void at_unload(void) {
    if (!session_is_this_process())
        return;
    session_visit(save, NULL);
    /* It reports the memory of a thread that is still there as possibly lost. */
    if (guest_is_under_valgrind())
        guest_visit(end_helpers, NULL);
}

static void start(void *unused) {
    (void)unused;
    session_invite_children();
    forks_watch();
    if (session.asked)
        on_exit(at_exit, NULL);
}

__attribute__((constructor(101))) static void at_start(void) {
    if (session_visit(NULL, NULL))
        guest_visit(start, NULL);
}
