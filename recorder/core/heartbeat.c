/* The recorder's only thread. It takes no signal, and ends with the last recorded thread, so that it never keeps a
 * process alive whose main thread called pthread_exit. */
#include "recorder/core/heartbeat.h"

#include <signal.h>

#include "recorder/core/threads.h"

static bool beating;

static void *beat(void *unused) {
    pthread_setname_np(pthread_self(), "spur heartbeat");
    for (bool needed = true; needed;) {
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
        pthread_mutex_lock(&session.lock);
        needed = beating = session.state == SESSION_RECORDING && threads_are_alive();
        if (needed)
            journal_beat(&session.journal, clock_pair_now(session.use_counter));
        pthread_mutex_unlock(&session.lock);
    }
    return unused;
}

void heartbeat_ensure(void) {
    if (beating)
        return;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    beating = pthread_create(&thread, NULL, beat, NULL) == 0;
    if (beating)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void heartbeat_forget(void) {
    beating = false;
}
