/* It ends with the last recorded thread, so that it never keeps a process alive whose main thread called pthread_exit.
 */
#include "recorder/core/heartbeat.h"

#include "recorder/core/schedules.h"
#include "recorder/core/threads.h"

enum { PERIOD_NS = 1000000000 };

static uint64_t beat(void) {
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    tracks_write_all(false);
    pthread_mutex_lock(&session.lock);
    schedules_beat();
    bool is_needed = session.state == SESSION_RECORDING && threads_are_alive();
    if (session.state == SESSION_RECORDING)
        journal_beat(&session.journal, clock_pair_now(session.use_counter));
    session_deliver(false);
    pthread_mutex_unlock(&session.lock);
    /* The time that saving took is part of the second. A slow server still gets a rest. */
    uint64_t busy_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    return !is_needed ? HELPER_DONE : busy_ns < PERIOD_NS - PERIOD_NS / 10 ? PERIOD_NS - busy_ns : PERIOD_NS / 10;
}

static uint64_t early_rest_ns;

/* A job that is killed in its first second still says where it ran. These are after an eighth, a quarter and a half. */
static uint64_t read_early(void) {
    pthread_mutex_lock(&session.lock);
    schedules_write();
    if (session.state == SESSION_RECORDING)
        journal_beat(&session.journal, clock_pair_now(session.use_counter));
    bool is_needed = session.state == SESSION_RECORDING && threads_are_alive();
    pthread_mutex_unlock(&session.lock);
    return is_needed && (early_rest_ns *= 2) < PERIOD_NS / 2 ? early_rest_ns : HELPER_DONE;
}

void heartbeat_ensure(void) {
    static struct helper heart = {.work = beat};
    static struct helper early = {.work = read_early};
    static uint64_t early_process;
    if (early_process != session.process.pid) {
        early_rest_ns = PERIOD_NS / 16;
        helper_start(&early, PERIOD_NS / 8);
    }
    early_process = session.process.pid;
    helper_start(&heart, PERIOD_NS);
}
