/* These stand in front of the calls that collect a child's status, and pass on the signal of one that was killed. In a
 * launcher's daemon, that is how a rank's crash gets its name. kill tells which children the program ends on
 * purpose. They may be called from a signal handler. */
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>

#include "recorder/core/host.h"
#include "recorder/loading/originals.h"

EXPORTED int kill(pid_t pid, int sig) {
    spur_internal_host()->signal_is_sent(pid, sig);
    return ORIGINAL(kill)(pid, sig);
}

EXPORTED int killpg(pid_t pgrp, int sig) {
    spur_internal_host()->signal_is_sent(pgrp, sig);
    return ORIGINAL(killpg)(pgrp, sig);
}

static pid_t collected(pid_t child, const int *status) {
    if (child > 0 && WIFSIGNALED(*status))
        spur_internal_host()->child_was_killed(child, WTERMSIG(*status));
    return child;
}

EXPORTED pid_t waitpid(pid_t pid, int *stat_loc, int options) {
    int own = 0;
    int *status = stat_loc ? stat_loc : &own;
    return collected(ORIGINAL(waitpid)(pid, status, options), status);
}

EXPORTED pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage) {
    int own = 0;
    int *status = stat_loc ? stat_loc : &own;
    return collected(ORIGINAL(wait4)(pid, status, options, usage), status);
}

EXPORTED pid_t wait3(int *stat_loc, int options, struct rusage *usage) {
    return wait4(-1, stat_loc, options, usage);
}

EXPORTED pid_t wait(int *stat_loc) {
    return waitpid(-1, stat_loc, 0);
}

EXPORTED int waitid(idtype_t idtype, id_t id, siginfo_t *infop, int options) {
    int result = ORIGINAL(waitid)(idtype, id, infop, options);
    if (result == 0 && infop && infop->si_pid > 0 && (infop->si_code == CLD_KILLED || infop->si_code == CLD_DUMPED))
        spur_internal_host()->child_was_killed(infop->si_pid, infop->si_status);
    return result;
}
