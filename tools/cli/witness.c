/* The witness keeps all signals pending, and answers over a socket. It ends when that closes. */
#include "tools/cli/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A batch system signals a job's processes one after the other. */
enum { PATIENCE_NS = 30000000 };

__attribute__((noreturn)) static void testify(int socket) {
    /* So that `pkill spur` does not look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        bool saw = sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = PATIENCE_NS}) == number;
        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

struct witness witness_start(void) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(sockets[pid == 0 ? 0 : 1]);
    if (pid == 0)
        testify(sockets[1]);
    return (struct witness){pid, sockets[0]};
}

bool witness_saw(const struct witness *witness, int number) {
    bool saw = false;
    return witness->pid > 0 && send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness->socket, &saw, sizeof saw) == sizeof saw && saw;
}

void witness_dismiss(const struct witness *witness) {
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0)
        waitpid(witness->pid, NULL, 0);
}
