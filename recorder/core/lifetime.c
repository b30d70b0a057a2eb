/* Start and exit of the process, and what it does to others. A mapped journal needs no last words, so signals are left
 * alone. */
#include "recorder/core/lifetime.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/base/io.h"
#include "formats/journal/deaths.h"
#include "formats/model/record.h"
#include "recorder/core/forks.h"
#include "recorder/core/meters.h"
#include "recorder/core/sampling.h"
#include "recorder/core/threads.h"

static void mark_exit(void *status) {
    if (!session_is_this_process())
        return;
    threads_exit();
    session_exit(*(const int *)status & 0xFF);
    threads_settle();
}

/* Nothing is closed, so handlers, destructors and threads that run later are still recorded. */
static void at_exit(int status, void *unused) {
    (void)unused;
    sampling_ends(ENDING_BY_EXIT);
    if (thread_if_attached() && meters_are_on() && session_is_this_process())
        meters_read(current_thread);
    session_visit(mark_exit, &status);
}

/* Another thread may be stuck with the lock on a disk that hangs, so the wait has an end. */
static bool lock_for_ending(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&session.lock, &deadline) == 0;
}

static bool is_ending;

/* The rings are left as they are: a signal may have struck in the midst of a record. */
static void mark_end(void *status) {
    if (!lock_for_ending())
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

static bool has_own_journal(void) {
    return session_state() == SESSION_RECORDING && session_is_this_process();
}

void process_ends(int64_t status) {
    sampling_ends(status == EXIT_STATUS_UNKNOWN ? ENDING_BY_EXEC : ENDING_AT_ONCE);
    if (has_own_journal())
        guest_visit(mark_end, &status);
}

void process_goes_on(void) {
    sampling_ends(ENDING_FAILED);
    if (has_own_journal())
        guest_visit(unmark_end, NULL);
}

static void save_last_records(void *unused) {
    (void)unused;
    if (!lock_for_ending())
        return;
    if (session.state == SESSION_RECORDING)
        journal_beat(&session.journal, clock_pair_now(session.use_counter));
    session_save();
    pthread_mutex_unlock(&session.lock);
}

/* A handler that the program has installed since may pass the signal on to this one, and must not die of that. */
static void on_termination(int number) {
    struct sigaction present;
    if (has_own_journal())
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

struct signalled {
    int pid, signal;
};

static void note_death(void *data) {
    const struct signalled *child = data;
    death_note(session.folder, (uint64_t)child->pid, child->signal);
}

void child_was_killed(int pid, int signal) {
    if (session.asked && session.folder[0])
        guest_visit(note_death, &(struct signalled){pid, signal});
}

static bool is_descendant(long pid) {
    enum { MOST_GENERATIONS = 4 };
    for (int generation = 0; generation < MOST_GENERATIONS && pid > 1; generation++) {
        char text[1024];
        (void)snprintf(text, sizeof text, "/proc/%ld/status", pid);
        const char *line = read_start(text, text, sizeof text) > 0 ? strstr(text, "\nPPid:") : NULL;
        pid = line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
        if (pid == getpid())
            return true;
    }
    return false;
}

static bool runs_this_program(int pid) {
    char path[32];
    struct stat own;
    struct stat other;
    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

/* What a launcher, a shell or `timeout` ends is cut short. They neither record, nor run the same program. */
static void note_dismissal(void *data) {
    const struct signalled *child = data;
    if ((has_own_journal() || runs_this_program(child->pid)) && is_descendant(child->pid))
        death_note_dismissal(session.folder, (uint64_t)child->pid, child->signal);
}

void signal_is_sent(int pid, int signal) {
    pid = pid < -1 ? -pid : pid; /* a group stands for its leader */
    if (pid > 0 && (signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP) && session.asked &&
        session.folder[0])
        guest_visit(note_dismissal, &(struct signalled){pid, signal});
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

static void save(void *unused) {
    (void)unused;
    session_save();
}

/* Where dlopen loaded the recorder, at_exit runs before the destructors, which may have other threads record. */
__attribute__((destructor(101))) static void at_unload(void) {
    if (!session_is_this_process())
        return;
    session_visit(save, NULL);
    /* It reports the memory of a thread that is still there as possibly lost. */
    if (guest_is_under_valgrind())
        guest_visit(step_aside, &(bool){false});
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
