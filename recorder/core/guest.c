/* The guard around the slow path. */
#include "recorder/core/guest.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static THREAD_LOCAL bool visiting;

bool visit_begin(struct visit *visit) {
    if (visiting)
        return false;
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, &visit->signal_mask);
    visiting = true;
    visit->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    return true;
}

bool visit_is_under_way(void) {
    return visiting;
}

void visit_end(const struct visit *visit) {
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
    visiting = false;
    pthread_sigmask(SIG_SETMASK, &visit->signal_mask, NULL);
}

bool guest_start_thread(void *(*run)(void *unused)) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, NULL) == 0;
    if (started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void guest_say(const char *message) {
    /* stderr may be a closed pipe, or a file at its size limit. The signal for that must not reach the program. */
    int saved_errno = errno;
    sigset_t raised;
    sigset_t before;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    struct iovec parts[] = {{"spur: ", strlen("spur: ")}, {(char *)message, strlen(message)}, {"\n", 1}};
    if (writev(STDERR_FILENO, parts, 3) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
}
