/* It looks at the buffers often enough that they do not fill, and otherwise sleeps. */
#include "recorder/sampler/collector.h"

#include <sys/mman.h>

#include "recorder/heap/heap.h"
#include "recorder/sampler/streams.h"
#include "recorder/sampler/tree.h"

enum { LONGEST_REST_NS = 50000000, SHORTEST_REST_NS = 500000, PATIENCE_S = 2, LOOKS_PER_FILLING = 3 };

static struct {
    pthread_mutex_t lock;
    uint64_t live_threads;
    struct sampled_thread *newcomers, *threads;
    uint64_t asked, answered; /* rounds that somebody waits for */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void take_sample(struct sampled_thread *thread, const struct sample *sample) {
    static struct call_path path;
    enum sample_fate fate = sampler.host->sampling->fate_at(sample->monotonic_ns);
    uint32_t node = NONE;
    if (fate == SAMPLE_KEPT) {
        unwind(sample, &path);
        if (!path.frames[path.count - 1].module && modules_are_inherited()) {
            modules_refresh();
            unwind(sample, &path);
        }
        node = tree_node_of(&path);
    }
    streams_add(thread, sample, node, fate != SAMPLE_UNWANTED);
}

static void welcome_newcomers(void) {
    for (struct sampled_thread *next, *thread = __atomic_exchange_n(&state.newcomers, NULL, __ATOMIC_ACQUIRE); thread;
         thread = next) {
        next = thread->next;
        thread->next = state.threads;
        state.threads = thread;
    }
}

/* Gives how long the next round can wait. */
static uint64_t collect_round(bool is_urgent) {
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t rest_ns = LONGEST_REST_NS;
    welcome_newcomers();
    if (!modules_are_inherited())
        modules_refresh();
    streams_begin_round();
    for (struct sampled_thread **link = &state.threads, *thread; (thread = *link);) {
        bool is_finished = __atomic_load_n(&thread->is_finished, __ATOMIC_ACQUIRE);
        if (thread->buffer && thread->source == SOURCE_PERF)
            perf_empty(thread, take_sample, is_finished);
        else if (thread->buffer)
            signals_empty(thread, take_sample);
        if (thread->buffer && is_finished) {
            munmap(thread->buffer, thread->buffer_bytes);
            thread->buffer = NULL;
        }
        uint64_t filling_ns = thread->capacity * 1000000000 / expected_rate_hz();
        rest_ns = thread->buffer && filling_ns / LOOKS_PER_FILLING < rest_ns ? filling_ns / LOOKS_PER_FILLING : rest_ns;
        if (streams_write(thread, is_finished) && is_finished) {
            *link = thread->next;
            heap_free(thread);
        } else {
            link = &thread->next;
        }
    }
    streams_end_round(is_urgent);
    modules_forget_gone(start_ns);
    return rest_ns > SHORTEST_REST_NS ? rest_ns : SHORTEST_REST_NS;
}

static uint64_t collect(void) {
    uint64_t asked = __atomic_load_n(&state.asked, __ATOMIC_ACQUIRE);
    bool is_last = __atomic_load_n(&state.live_threads, __ATOMIC_ACQUIRE) == 0;
    pthread_mutex_lock(&state.lock);
    uint64_t rest_ns = collect_round(is_last || asked != state.answered);
    if (is_last)
        streams_close();
    __atomic_store_n(&state.answered, asked, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&state.lock);
    return is_last ? HELPER_DONE : rest_ns;
}

static struct helper collector = {.name = "spur sampler", .work = collect};

void collector_adopt(struct sampled_thread *thread) {
    __atomic_add_fetch(&state.live_threads, 1, __ATOMIC_ACQ_REL);
    thread->next = __atomic_load_n(&state.newcomers, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&state.newcomers, &thread->next, thread, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
    sampler.host->sampling->start_helper(&collector, SHORTEST_REST_NS);
}

/* Its buffer is given back soon, since only so much memory may be locked. */
void collector_release(struct sampled_thread *thread) {
    __atomic_store_n(&thread->is_finished, true, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&state.live_threads, 1, __ATOMIC_ACQ_REL);
    sampler.host->sampling->wake_helper(&collector);
}

void collector_catch_up(void) {
    enum { STEP_NS = 100000 };
    uint64_t wanted = __atomic_add_fetch(&state.asked, 1, __ATOMIC_ACQ_REL);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * UINT64_C(1000000000);
    sampler.host->sampling->wake_helper(&collector);
    while (helper_is_running(&collector) && __atomic_load_n(&state.answered, __ATOMIC_ACQUIRE) < wanted &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = STEP_NS}, NULL);
}

/* By the wall clock, since ThreadSanitizer does not know pthread_mutex_clocklock. */
bool collector_hold(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    return pthread_mutex_timedlock(&state.lock, &deadline) == 0;
}

void collector_let_go(void) {
    pthread_mutex_unlock(&state.lock);
}

/* A child leaves its parent's threads where they lie. Their buffers are gone already. */
void collector_reset(void) {
    state.live_threads = state.asked = state.answered = 0;
    state.newcomers = state.threads = NULL;
    tree_restart();
    streams_reset();
}
