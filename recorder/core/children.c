/* A process that a signal ends cannot say so itself. Whoever sends the signal, or waits for the process, notes it. */
#include "recorder/core/children.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "formats/journal/deaths.h"
#include "recorder/core/session.h"
#include "recorder/launcher/launcher.h"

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
        pid = parent_of_process(pid);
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
    if ((session_has_own_journal() || runs_this_program(child->pid)) && is_descendant(child->pid))
        death_note_dismissal(session.folder, (uint64_t)child->pid, child->signal);
}

void signal_is_sent(int pid, int signal) {
    pid = pid < -1 ? -pid : pid; /* a group stands for its leader */
    if (pid > 0 && (signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP) && session.asked &&
        session.folder[0])
        guest_visit(note_dismissal, &(struct signalled){pid, signal});
}
