/* The state of the current phase, behind one lock. */
#include "formats/base/progress.h"

#include <pthread.h>

static progress_listener *listening;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t expected_bytes;
static struct phase {
    const char *doing;
    size_t task_count, tasks;
    uint64_t bytes;
} phase;

void progress_listen(progress_listener *listener) {
    listening = listener;
}

bool progress_has_listener(void) {
    return listening != NULL;
}

void progress_expect_bytes(uint64_t bytes) {
    expected_bytes = bytes;
}

void progress_begin(const char *doing, size_t task_count) {
    if (listening)
        phase = (struct phase){.doing = doing, .task_count = task_count};
}

void progress_end(void) {
    progress_begin(NULL, 0);
    if (listening)
        listening(NULL, 1);
}

static double share_of(uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : part >= whole ? 1 : (double)part / (double)whole;
}

void progress_add(size_t tasks, uint64_t bytes) {
    if (!listening)
        return;
    pthread_mutex_lock(&lock);
    double by_tasks = share_of(phase.tasks += tasks, phase.task_count);
    double by_bytes = share_of(phase.bytes += bytes, expected_bytes);
    if (phase.doing)
        listening(phase.doing, by_tasks > by_bytes ? by_tasks : by_bytes);
    pthread_mutex_unlock(&lock);
}
