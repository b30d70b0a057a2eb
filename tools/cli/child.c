/* Fork, exec and signals. */
#include "tools/cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/vector.h"

enum { STATUS_NOT_PREPARED = 2, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

/* A process cannot tell whether a signal was sent to it alone or to its whole group. An idle second process in the
 * group can: it gets only the latter. That probe is `cat`, reading a pipe that stays empty, with its signals blocked so
 * that they stay pending. It is another program than spur, since otherwise `kill $(pidof spur)` would look like a
 * signal to the group. */
struct probe {
    pid_t pid; /* -1 if it could not be started; it then sees nothing */
    int pipe;
    uint64_t seen; /* a bit per signal, from 1, that it has not been asked about */
};

/* A batch system signals a job's processes one after the other. */
enum { PATIENCE_MS = 30 };

/* The signals in question must be blocked. */
static void probe_start(struct probe *probe) {
    int ends[2];
    probe->pid = probe->pipe = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    probe->pid = fork();
    if (probe->pid == 0) {
        if (dup2(ends[0], STDIN_FILENO) >= 0 && fcntl(STDIN_FILENO, F_SETFD, 0) == 0)
            execle("/bin/cat", "cat", (char *)NULL, (char *[]){NULL});
        _exit(0);
    }
    close(ends[0]);
    probe->pipe = ends[1];
}

static void probe_stop(const struct probe *probe) {
    if (probe->pipe >= 0)
        close(probe->pipe);
    if (probe->pid > 0 && kill(probe->pid, SIGKILL) == 0)
        waitpid(probe->pid, NULL, 0);
}

static uint64_t pending_signals(pid_t pid) {
    char path[64];
    char status[8192];
    (void)snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    const char *line = read_start(path, status, sizeof status) > 0 ? strstr(status, "\nShdPnd:") : NULL;
    return line ? strtoull(line + strlen("\nShdPnd:"), NULL, 16) : 0;
}

/* Whether it got that signal too, since it was last asked. */
static bool probe_saw(struct probe *probe, int number) {
    uint64_t bit = (uint64_t)1 << (number - 1);
    for (int waited_ms = 0; !(probe->seen & bit) && probe->pid > 0 && waited_ms < PATIENCE_MS; waited_ms++) {
        if (pending_signals(probe->pid) & bit) {
            /* Only a new probe has nothing pending. */
            struct probe old = *probe;
            probe_start(probe);
            probe->seen |= pending_signals(old.pid);
            probe_stop(&old);
        } else {
            usleep(1000);
        }
    }
    bool saw = probe->seen & bit;
    probe->seen &= ~bit;
    return saw;
}

/* All but those that report a fault of spur's own, and those of job control, which reach the whole group. */
static void signals_to_pass_on(sigset_t *signals) {
    static const int kept[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU};
    sigfillset(signals);
    for (size_t i = 0; i < LENGTH(kept); i++)
        sigdelset(signals, kept[i]);
}

static void wait_and_pass_on(struct child *child, const sigset_t *signals, struct probe *probe) {
    while (waitpid(child->pid, &child->wait_status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        if (number <= 0 || number == SIGCHLD)
            continue;
        /* What went to the whole process group, from the terminal or a batch system, has reached the program already.
         * A second SIGINT would make mpirun abort without cleaning up. */
        bool has_it = probe_saw(probe, number) && getpgid(child->pid) == getpgrp();
        if (!has_it && info.si_pid != child->pid)
            kill(child->pid, number);
    }
    /* A signal that came as the program ended was meant for it, and must not interrupt the sealing. */
    while (sigtimedwait(signals, NULL, &(struct timespec){0, 0}) > 0) {
    }
}

__attribute__((noreturn)) static void become_program(char **arguments, const struct child *child, pid_t parent,
                                                     int report) {
    /* SIGKILL cannot be passed on, so the kernel is asked to. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (child->prepare && !child->prepare(child->data))
        _exit(STATUS_NOT_PREPARED);
    if (getppid() == parent)
        execvp(arguments[0], arguments);
    int cause = errno;
    ssize_t ignored = write(report, &cause, sizeof cause);
    (void)ignored;
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static bool refuse_program(const char *program, struct error *error) {
    bool is_not_in_path = errno == ENOENT && !strchr(program, '/');
    error_set_system(error, "cannot run %s", program);
    if (is_not_in_path && access(program, X_OK) == 0)
        error_advise(error, "Did you mean ./%s?", program);
    return false;
}

static bool is_runnable(const char *path) {
    struct stat facts;
    if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) != 0 || stat(path, &facts) != 0)
        return false;
    errno = EACCES;
    return S_ISREG(facts.st_mode);
}

/* Searches as execvp does. */
char *find_program(const char *program, bool (*is_wanted)(const char *path)) {
    if (strchr(program, '/'))
        return is_runnable(program) ? must_copy(program) : NULL;
    int cause = ENOENT;
    for (const char *folders = getenv("PATH") ?: "/bin:/usr/bin"; *program; folders++) {
        size_t length = strcspn(folders, ":");
        char *path = must_format("%.*s/%s", length ? (int)length : 1, length ? folders : ".", program);
        if (!is_runnable(path))
            cause = errno == EACCES ? EACCES : cause;
        else if (!is_wanted || is_wanted(path))
            return path;
        free(path);
        if (!*(folders += length))
            break;
    }
    errno = cause;
    return NULL;
}

bool program_exists(const char *program) {
    char *path = find_program(program, NULL);
    bool exists = path;
    free(path);
    return exists;
}

bool child_may_run(char **arguments, struct child *child, struct error *error) {
    if (program_exists(arguments[0]))
        return true;
    child->wait_status = W_EXITCODE(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, 0);
    return refuse_program(arguments[0], error);
}

/* Waits until the child has become the program, or has failed to. Gives the errno of that. */
static int failure_to_start(int report) {
    int cause = 0;
    return read(report, &cause, sizeof cause) == sizeof cause ? cause : 0;
}

bool child_run(char **arguments, struct child *child, struct error *error) {
    child->wait_status = W_EXITCODE(STATUS_CANNOT_RUN, 0);
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return FAIL_SYSTEM(error, "cannot run %s", arguments[0]);
    sigset_t signals;
    sigset_t mask_before;
    struct sigaction child_action_before;
    signals_to_pass_on(&signals);
    sigprocmask(SIG_BLOCK, &signals, &mask_before);
    /* If SIGCHLD is ignored, the exit status is thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action_before);

    pid_t parent = getpid();
    child->pid = fork();
    if (child->pid == 0) {
        sigaction(SIGCHLD, &child_action_before, NULL);
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
        become_program(arguments, child, parent, report[1]);
    }
    int cause = child->pid < 0 ? errno : 0;
    close(report[1]);
    if (child->pid > 0) {
        struct probe probe = {0};
        probe_start(&probe);
        if (child->started && (cause = failure_to_start(report[0])) == 0)
            child->started(child->data);
        wait_and_pass_on(child, &signals, &probe);
        probe_stop(&probe);
        cause = cause ? cause : failure_to_start(report[0]);
    }
    close(report[0]);
    /* From here on, a closed stderr or a file-size limit must not change the exit status. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    errno = cause;
    return cause == 0 || refuse_program(arguments[0], error);
}

int child_pass_on_ending(const struct child *child) {
    if (!WIFSIGNALED(child->wait_status))
        return WEXITSTATUS(child->wait_status);
    int number = WTERMSIG(child->wait_status);
    /* A core dump of spur would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    return STATUS_SIGNAL_BASE + number;
}
