/* It looks at the buffers often enough that they do not fill, and otherwise sleeps. */
#include "recorder/sampler/collector.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "recorder/sampler/streams.h"
#include "recorder/sampler/tree.h"

enum { LONGEST_REST_NS = 50000000, SHORTEST_REST_NS = 500000, PATIENCE_S = 2, LOOKS_PER_FILLING = 3 };

/* In `presence`, below the count of live threads. */
enum { IS_COLLECTING = 1, ONE_THREAD = 2 };

static struct {
    pthread_mutex_t lock;
    pthread_mutex_t door; /* of the newcomers. A program's ThreadSanitizer sees a lock, but none of spur's atomics */
    sem_t bell;
    uint64_t presence;
    struct sampled_thread *newcomers, *threads;
    uint64_t asked, answered; /* rounds that somebody waits for */
} state;

static struct timespec monotonic_after(uint64_t ns) {
    ns += clock_ns(CLOCK_MONOTONIC);
    return (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
}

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
    pthread_mutex_lock(&state.door);
    for (struct sampled_thread *next, *thread = state.newcomers; thread; thread = next) {
        next = thread->next;
        thread->next = state.threads;
        state.threads = thread;
    }
    __atomic_store_n(&state.newcomers, NULL, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&state.door);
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
            free(thread);
        } else {
            link = &thread->next;
        }
    }
    streams_end_round(is_urgent);
    modules_forget_gone(start_ns);
    return rest_ns > SHORTEST_REST_NS ? rest_ns : SHORTEST_REST_NS;
}

/* All its life is one visit, so that nothing it allocates counts as the program's. */
static void *collect(void *unused) {
    struct visit visit;
    pthread_setname_np(pthread_self(), "spur sampler");
    sampler.host->visit_begin(&visit);
    uint64_t rest_ns = SHORTEST_REST_NS;
    for (bool is_needed = true; is_needed;) {
        struct timespec deadline = monotonic_after(rest_ns);
        sem_clockwait(&state.bell, CLOCK_MONOTONIC, &deadline);
        uint64_t asked = __atomic_load_n(&state.asked, __ATOMIC_ACQUIRE);
        uint64_t alone = IS_COLLECTING;
        bool is_last = __atomic_load_n(&state.presence, __ATOMIC_ACQUIRE) == alone;
        pthread_mutex_lock(&state.lock);
        rest_ns = collect_round(is_last || asked != state.answered);
        if (is_last)
            streams_close();
        __atomic_store_n(&state.answered, asked, __ATOMIC_RELEASE);
        is_needed = !is_last || __atomic_load_n(&state.newcomers, __ATOMIC_ACQUIRE) ||
                    !__atomic_compare_exchange_n(&state.presence, &alone, 0, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
        pthread_mutex_unlock(&state.lock);
    }
    sampler.host->visit_end(&visit);
    return unused;
}

void collector_adopt(struct sampled_thread *thread) {
    pthread_mutex_lock(&state.door);
    thread->next = state.newcomers;
    __atomic_store_n(&state.newcomers, thread, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&state.door);
    __atomic_add_fetch(&state.presence, ONE_THREAD, __ATOMIC_ACQ_REL);
    if (!(__atomic_fetch_or(&state.presence, IS_COLLECTING, __ATOMIC_ACQ_REL) & IS_COLLECTING) &&
        !sampler.host->sampling->start_thread(collect))
        __atomic_and_fetch(&state.presence, ~(uint64_t)IS_COLLECTING, __ATOMIC_ACQ_REL);
}

/* The bell gives its buffer back soon, since only so much memory may be locked. */
void collector_release(struct sampled_thread *thread) {
    __atomic_store_n(&thread->is_finished, true, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&state.presence, ONE_THREAD, __ATOMIC_ACQ_REL);
    sem_post(&state.bell);
}

void collector_catch_up(void) {
    enum { STEP_NS = 100000 };
    uint64_t wanted = __atomic_add_fetch(&state.asked, 1, __ATOMIC_ACQ_REL);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * UINT64_C(1000000000);
    sem_post(&state.bell);
    while ((__atomic_load_n(&state.presence, __ATOMIC_ACQUIRE) & IS_COLLECTING) &&
           __atomic_load_n(&state.answered, __ATOMIC_ACQUIRE) < wanted && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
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
    memset(&state, 0, sizeof state);
    pthread_mutex_init(&state.lock, NULL);
    pthread_mutex_init(&state.door, NULL);
    sem_init(&state.bell, 0, 0);
    tree_restart();
    streams_reset();
}
