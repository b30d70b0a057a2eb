/* Steps and snapshots. Both are settings without a subject, so viewers show them as counters. */
#include <fcntl.h>
#include <spur/spur.h>
#include <string.h>
#include <unistd.h>

#include "recorder/core/counters.h"

static uint64_t step_count, snapshot_count;

void spur_step(void) {
    if (session_state() != SESSION_OFF)
        record_setting(0, KNOWN_STEP, (double)__atomic_add_fetch(&step_count, 1, __ATOMIC_RELAXED));
}

void spur_steps_end(void) {
    record_setting(0, KNOWN_STEP, 0);
}

/* The journal's folder, the trace's, and the one that holds that. */
static void sync_folders(const char *file) {
    enum { LEVELS = 3 };
    char path[PATH_MAX];
    memcpy(path, file, strlen(file) + 1);
    for (int level = 0; level < LEVELS && strrchr(path, '/'); level++) {
        *strrchr(path, '/') = '\0';
        int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (descriptor >= 0) {
            fsync(descriptor);
            close(descriptor);
        }
    }
}

static void make_durable(void *unused) {
    (void)unused;
    static pid_t synced_process;
    pthread_mutex_lock(&session.lock);
    bool is_first = session.state == SESSION_RECORDING && synced_process != getpid();
    synced_process = getpid();
    session_deliver(true);
    pthread_mutex_unlock(&session.lock);
    if (is_first)
        sync_folders(session.journal.path);
}

void spur_snapshot(void) {
    if (session_state() == SESSION_OFF)
        return;
    record_setting(0, KNOWN_SNAPSHOT, (double)__atomic_add_fetch(&snapshot_count, 1, __ATOMIC_RELAXED));
    struct recorder_thread *thread = thread_get();
    uint32_t at;
    if (!thread || !ring_reserve(thread, FLUSH_SLOTS, &at))
        return;
    uint64_t start_ticks = clock_ticks(thread->use_counter);
    guest_visit(make_durable, NULL);
    thread_set_writing(thread, true);
    if (ring_reserve(thread, FLUSH_SLOTS, &at))
        record_flush(thread, start_ticks);
    thread_set_writing(thread, false);
}
