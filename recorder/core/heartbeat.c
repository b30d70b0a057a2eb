/* It ends with the last recorded thread, so that it never keeps a process alive whose main thread called pthread_exit.
 */
#include "recorder/core/heartbeat.h"

#include "recorder/core/schedules.h"
#include "recorder/core/shared_tracks.h"
#include "recorder/core/threads.h"

enum { PERIOD_NS = 1000000000 };

static uint64_t saved_ns, saved_early_ns;

/* Where each save is work for a server, they come ever more rarely, up to the period. A thread that has stalled may be
 * about to be killed, and is saved at once, though only once in two periods. */
static bool is_save_due(uint64_t now_ns) {
    uint64_t period_ns = (uint64_t)session.journal.header->save_period_s * PERIOD_NS;
    uint64_t age_ns = saved_ns - session.process.start_monotonic_ns;
    bool has_stalled = journal_has_stalled(&session.journal);
    if (now_ns - saved_ns + PERIOD_NS / 2 < (age_ns < period_ns ? age_ns : period_ns)) {
        if (!has_stalled || (saved_early_ns > 0 && now_ns - saved_early_ns < 2 * period_ns))
            return false;
        saved_early_ns = now_ns;
    }
    saved_ns = now_ns;
    return true;
}

static uint64_t beat(void) {
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    tracks_write_all(false);
    pthread_mutex_lock(&session.lock);
    bool is_needed = session.state == SESSION_RECORDING && threads_are_alive();
    if (!is_needed || is_save_due(start_ns)) {
        schedules_beat();
        shared_tracks_name_threads();
        threads_renew_checks();
        if (session.state == SESSION_RECORDING)
            journal_beat(&session.journal, clock_pair_now(session.use_counter));
        session_deliver(false);
    }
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
        saved_ns = session.process.start_monotonic_ns;
        saved_early_ns = 0;
        helper_start(&early, PERIOD_NS / 8);
    }
    early_process = session.process.pid;
    helper_start(&heart, PERIOD_NS);
}
