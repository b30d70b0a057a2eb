/* The witness is `cat`, reading a pipe that stays empty, with its signals blocked so that they stay pending. It is
 * another program than spur, since otherwise `kill $(pidof spur)` would look like a signal to the group. */
#include "tools/cli/witness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/io.h"

/* A batch system signals a job's processes one after the other. */
enum { PATIENCE_MS = 30 };

void witness_start(struct witness *witness) {
    int ends[2];
    witness->pid = witness->pipe = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    witness->pid = fork();
    if (witness->pid == 0) {
        if (dup2(ends[0], STDIN_FILENO) >= 0 && fcntl(STDIN_FILENO, F_SETFD, 0) == 0)
            execle("/bin/cat", "cat", (char *)NULL, (char *[]){NULL});
        _exit(0);
    }
    close(ends[0]);
    witness->pipe = ends[1];
}

static uint64_t pending_signals(pid_t pid) {
    char path[64];
    char status[8192];
    (void)snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    const char *line = read_start(path, status, sizeof status) > 0 ? strstr(status, "\nShdPnd:") : NULL;
    return line ? strtoull(line + strlen("\nShdPnd:"), NULL, 16) : 0;
}

bool witness_saw(struct witness *witness, int number) {
    uint64_t bit = (uint64_t)1 << (number - 1);
    for (int waited_ms = 0; !(witness->seen & bit) && witness->pid > 0 && waited_ms < PATIENCE_MS; waited_ms++) {
        if (pending_signals(witness->pid) & bit) {
            /* Only a new witness has nothing pending. */
            struct witness old = *witness;
            witness_start(witness);
            witness->seen |= pending_signals(old.pid);
            witness_dismiss(&old);
        } else {
            usleep(1000);
        }
    }
    bool saw = witness->seen & bit;
    witness->seen &= ~bit;
    return saw;
}

void witness_dismiss(const struct witness *witness) {
    if (witness->pipe >= 0)
        close(witness->pipe);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}
