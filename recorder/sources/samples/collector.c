/* It looks at the buffers often enough that they do not fill, and otherwise sleeps. A round costs far more than a
 * sample, since all that it needs has left the caches. */
#include "recorder/sources/samples/collector.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/base/ticks.h"
#include "recorder/heap/heap.h"
#include "recorder/sources/samples/streams.h"

enum {
    LONGEST_REST_NS = 200000000,
    SHORT_REST_NS = 50000000,
    WATCHFUL_NS = 400000000, /* for so long, rests stay short */
    SPARE_NS = 90000000,     /* by which a round may be late */
    SHORTEST_REST_NS = 500000,
    PATIENCE_S = 2,
    LOOKS_PER_FILLING = 3,
    TRIAL_SAMPLES = 16,
    CALMING_SAMPLES = 8
};
enum {
    LATE_SAMPLE_NS = 100000,
    PROMPT_NS = 1000000,
    FRESH_NS = 10000000,
    SHORT_SLICE_NS = 100000,
    URGENT_NS = 1000000000
};

static struct {
    pthread_mutex_t lock;
    uint64_t live_threads, rounds, taken, written_ns;
    uint64_t short_rests_until_ns; /* at the start, and after a sample that was not kept or needed more than its copy */
    struct sampled_thread *newcomers, *threads;
    uint64_t asked, answered; /* rounds that somebody waits for */
    bool has_urgent_samples;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint64_t collect(void);

static struct helper collector = {.work = collect};

/* A thread that has run on is about as likely to be anywhere as it was at the sample. One that has blocked is not. */
static bool is_fresh(const struct sample *sample, enum sample_sequel sequel) {
    uint64_t age_ns = clock_ns(CLOCK_MONOTONIC) - sample->monotonic_ns;
    return sequel == SEQUEL_RAN_UNDER_A_PERIOD || (sequel == SEQUEL_RAN_ON && age_ns < FRESH_NS) ||
           (sequel == SEQUEL_UNKNOWN && age_ns < PROMPT_NS);
}

/* Python's frames, and those beyond the copy of the stack, are read as they are by now. Where a thread has such, the
 * collector comes right after each of its samples, until a few in a row have none. */
static void take_sample(struct sampled_thread *thread, struct sample *sample, enum sample_sequel sequel) {
    enum sample_fate fate = sampler.host->sampling->fate_at(sample->monotonic_ns);
    enum urgency urgency = NEEDS_ONLY_COPY;
    sample->thread =
        is_fresh(sample, sequel) && !__atomic_load_n(&thread->is_finished, __ATOMIC_ACQUIRE) ? thread->id : 0;
    uint32_t node = fate == SAMPLE_KEPT ? sampler.host->sampling->node_of_sample(sample, &urgency) : NONE;
    /* On a core of its own, the thread goes on while its frames are read. */
    if (urgency == NEEDS_HASTE && sample->thread && sequel != SEQUEL_UNKNOWN && perf_has_blocked(thread)) {
        sample->thread = 0;
        node = sampler.host->sampling->node_of_sample(sample, &urgency);
    }
    thread->last_sample_ns = sample->monotonic_ns;
    thread->plain_samples = urgency == NEEDS_ONLY_COPY ? thread->plain_samples + 1 : 0;
    if (urgency == NEEDS_HASTE || thread->plain_samples == CALMING_SAMPLES)
        __atomic_store_n(&thread->urgent_until_ns, urgency == NEEDS_HASTE ? sample->monotonic_ns + URGENT_NS : 0,
                         __ATOMIC_RELAXED);
    if (urgency != NEEDS_ONLY_COPY || fate != SAMPLE_KEPT)
        state.short_rests_until_ns = later(state.short_rests_until_ns, sample->monotonic_ns + WATCHFUL_NS);
    state.has_urgent_samples |= urgency == NEEDS_HASTE;
    state.taken++;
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

static void empty(struct sampled_thread *thread, bool is_finished) {
    if (thread->buffer && thread->source == SOURCE_PERF)
        perf_empty(thread, take_sample, is_finished);
    else if (thread->buffer)
        signals_empty(thread, take_sample);
}

/* A busy thread's next sample comes a period after its last, or a little later. The looks at one that has stopped get
 * ever rarer. */
static uint64_t next_look_ns(const struct sampled_thread *thread, uint64_t now_ns) {
    uint64_t period_ns = 1000000000 / expected_rate_hz();
    uint64_t expected_ns = thread->last_sample_ns + period_ns + LATE_SAMPLE_NS;
    bool wakes_collector = thread->source != SOURCE_PERF || (thread->is_watched && helper_is_watching(&collector));
    if (now_ns > thread->urgent_until_ns || wakes_collector)
        return UINT64_MAX;
    return expected_ns > now_ns
               ? expected_ns
               : now_ns + (now_ns - expected_ns < period_ns / 2 ? now_ns - expected_ns : period_ns / 2);
}

static uint64_t longest_rest_ns(const struct sampled_thread *thread) {
    uint64_t filling_ns = thread->capacity * 1000000000 / expected_rate_hz();
    return thread->buffer ? later(filling_ns / LOOKS_PER_FILLING, filling_ns - earlier(filling_ns, SPARE_NS))
                          : LONGEST_REST_NS;
}

/* Gives how long the next round can wait. */
static uint64_t collect_round(bool is_urgent) {
    uint64_t rest_ns = LONGEST_REST_NS;
    uint64_t due_ns = UINT64_MAX;
    uint64_t begin_ns = clock_ns(CLOCK_MONOTONIC);
    /* Where it comes for each sample, it need not write each by itself. */
    bool writes = is_urgent || begin_ns - state.written_ns >= SHORT_REST_NS / 2;
    state.written_ns = writes ? begin_ns : state.written_ns;
    welcome_newcomers();
    streams_begin_round(is_urgent);
    if (state.rounds++ == 0)
        sampler.host->sampling->survey_libraries(); /* so that a forked child need not ask the loader */
    for (struct sampled_thread **link = &state.threads, *thread; (thread = *link);) {
        bool is_finished = __atomic_load_n(&thread->is_finished, __ATOMIC_ACQUIRE);
        empty(thread, is_finished);
        uint64_t look_ns = next_look_ns(thread, begin_ns);
        due_ns = look_ns < due_ns ? look_ns : due_ns;
        if (thread->buffer && is_finished) {
            munmap(thread->buffer, thread->buffer_bytes);
            thread->buffer = NULL;
        }
        rest_ns = earlier(rest_ns, longest_rest_ns(thread));
        if ((writes || is_finished) && streams_write(thread, is_finished) && is_finished) {
            *link = thread->next;
            heap_free(thread);
        } else {
            link = &thread->next;
        }
    }
    streams_end_round(is_urgent);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!writes || now_ns < state.short_rests_until_ns)
        due_ns = earlier(due_ns, state.written_ns + SHORT_REST_NS);
    if (due_ns < now_ns + rest_ns)
        rest_ns = due_ns > now_ns ? due_ns - now_ns : 0;
    return rest_ns > SHORTEST_REST_NS ? rest_ns : SHORTEST_REST_NS;
}

/* Then a thread that wakes gets a busy core at once, but no more of it (Linux 6.12). Before 6.6 it does so anyway. */
static void ask_for_short_slices(void) {
    static THREAD_LOCAL bool has_asked;
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } wish; /* the kernel's sched_attr, whose header clashes with glibc's */
    if (!has_asked && syscall(SYS_sched_getattr, 0, &wish, sizeof wish, 0) == 0 && wish.policy == SCHED_OTHER) {
        wish.slice_ns = SHORT_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &wish, 0);
    }
    has_asked = true;
}

static uint64_t collect(void) {
    uint64_t asked = __atomic_load_n(&state.asked, __ATOMIC_ACQUIRE);
    bool is_last = __atomic_load_n(&state.live_threads, __ATOMIC_ACQUIRE) == 0;
    pthread_mutex_lock(&state.lock);
    uint64_t rest_ns = collect_round(is_last || asked != state.answered);
    if (is_last)
        streams_close();
    if (state.has_urgent_samples)
        ask_for_short_slices();
    /* Some programs, as LAMMPS, link Python and hardly ever run it. */
    collector.is_deaf = !state.has_urgent_samples && state.taken > TRIAL_SAMPLES;
    __atomic_store_n(&state.answered, asked, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&state.lock);
    return is_last ? HELPER_DONE : rest_ns;
}

void collector_wake(void) {
    sampler.host->sampling->wake_helper(&collector);
}

bool collector_watch(int descriptor) {
    return sampler.host->sampling->watch(&collector, descriptor);
}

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
    collector_wake();
}

void collector_catch_up(void) {
    enum { STEP_NS = 100000 };
    if (!streams_may_be_written())
        return;
    uint64_t wanted = __atomic_add_fetch(&state.asked, 1, __ATOMIC_ACQ_REL);
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * UINT64_C(1000000000);
    collector_wake();
    while (helper_is_running(&collector) && __atomic_load_n(&state.answered, __ATOMIC_ACQUIRE) < wanted &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = STEP_NS}, NULL);
}

bool collector_hold(void) {
    return lock_within(&state.lock, PATIENCE_S);
}

void collector_unwind_all(void *unused) {
    (void)unused;
    if (!collector_hold())
        return;
    sampler.host->sampling->survey_libraries();
    welcome_newcomers();
    streams_read_clock();
    for (struct sampled_thread *thread = state.threads; thread; thread = thread->next)
        empty(thread, false);
    collector_let_go();
}

void collector_let_go(void) {
    pthread_mutex_unlock(&state.lock);
}

/* A child leaves its parent's threads where they lie. Their buffers are gone already. */
void collector_reset(void) {
    state.written_ns = state.live_threads = state.asked = state.answered = 0;
    state.short_rests_until_ns = clock_ns(CLOCK_MONOTONIC) + WATCHFUL_NS;
    state.newcomers = state.threads = NULL;
    streams_reset();
}
