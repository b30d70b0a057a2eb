/* The thread takes no signal, and ends with the last recorded thread, so that it never keeps a process alive whose
 * main thread called pthread_exit. */
#include "recorder/core/heartbeat.h"

#include "recorder/core/threads.h"

enum { PERIOD_NS = 1000000000 };

static bool beating;

static void *beat(void *unused) {
    pthread_setname_np(pthread_self(), "spur heartbeat");
    uint64_t busy_ns = 0;
    for (bool needed = true; needed;) {
        /* The time that saving took is part of the second. A slow server still gets a rest. */
        uint64_t pause_ns = busy_ns < PERIOD_NS - PERIOD_NS / 10 ? PERIOD_NS - 1 - busy_ns : PERIOD_NS / 10;
        nanosleep(&(struct timespec){.tv_nsec = (long)pause_ns}, NULL);
        uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        pthread_mutex_lock(&session.lock);
        needed = beating = session.state == SESSION_RECORDING && threads_are_alive();
        if (needed)
            journal_beat(&session.journal, clock_pair_now(session.use_counter));
        session_deliver(false);
        pthread_mutex_unlock(&session.lock);
        busy_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    return unused;
}

void heartbeat_ensure(void) {
    if (!beating)
        beating = guest_start_thread(beat);
}

void heartbeat_forget(void) {
    beating = false;
}
