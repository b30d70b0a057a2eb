/* The start of sampling in a process, and its begin and end on each thread. */
#include "recorder/sources/samples/sampler.h"

#include <errno.h>
#include <spur/spur.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "recorder/heap/heap.h"
#include "recorder/launcher/launcher.h"
#include "recorder/sources/samples/collector.h"
#include "recorder/sources/samples/counters.h"

struct sampler sampler;
THREAD_LOCAL struct sampled_thread *sampled_self;

static pthread_key_t exit_key;
static uint64_t last_serial;
static THREAD_LOCAL bool holds_collector;

/* PAPI's most frequent event is the cycle. */
uint64_t expected_rate_hz(void) {
    enum { HIGHEST_HZ = 20000 };
    uint64_t rate_hz =
        (sampler.options.source == SOURCE_PAPI ? UINT64_C(3000000000) : 1000000000) / sampler.options.period;
    return rate_hz < 1 ? 1 : rate_hz > HIGHEST_HZ ? HIGHEST_HZ : rate_hz;
}

static void warn(struct error *error, const char *consequence) {
    static bool has_warned;
    error_advise(error, "%s", consequence);
    if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        sampler.host->warn_once_per_job(error->message);
}

/* To begin perf costs a thread as much as ten starts of one. So where a program makes very many, most go without. */
static bool may_begin(void) {
    enum { FREE_THREADS = 256, PERIOD_NS = 50000000 };
    static uint64_t next_ns;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t due_ns = __atomic_load_n(&next_ns, __ATOMIC_RELAXED);
    if (due_ns > now_ns + (uint64_t)FREE_THREADS * PERIOD_NS)
        return false;
    __atomic_store_n(&next_ns, (due_ns > now_ns ? due_ns : now_ns) + PERIOD_NS, __ATOMIC_RELAXED);
    return true;
}

static enum sample_source_kind begin_source(struct sampled_thread *thread) {
    enum sample_source_kind wanted = sampler.options.source;
    if (wanted == SOURCE_NONE || (wanted == SOURCE_PAPI && !thread->has_counters))
        return SOURCE_NONE;
    if (wanted == SOURCE_AUTO && !may_begin()) {
        sampler.host->sampling->note("The program starts threads so often that some have no samples, and functions "
                                     "lack their time. `spur record --sample` samples them all");
        return SOURCE_NONE;
    }
    if ((wanted == SOURCE_AUTO || wanted == SOURCE_ANY || wanted == SOURCE_PERF) && perf_begin(thread))
        return SOURCE_PERF;
    if (wanted == SOURCE_AUTO && errno == ENOMEM) {
        sampler.host->sampling->note("Some threads have no samples, and functions lack their time: perf's locked "
                                     "memory was used up. Raise `ulimit -l`, or record with --sample");
    } else if (wanted == SOURCE_AUTO && thread->serial == MAIN_THREAD_SERIAL) {
        sampler.host->sampling->note(PERF_IS_REFUSED);
        sampler.options.source = SOURCE_NONE;
    }
    if (wanted == SOURCE_AUTO)
        return SOURCE_NONE;
    thread->source_name =
        wanted == SOURCE_PAPI ? sampler.options.papi_names[sampler.options.sampled_event] : "CPU timer";
    if (wanted != SOURCE_PERF && signals_begin(thread) && (wanted == SOURCE_PAPI || timer_begin(thread)))
        return wanted == SOURCE_PAPI ? SOURCE_PAPI : SOURCE_TIMER;
    struct error error;
    error_set_system(&error, "cannot sample a thread by %s",
                     wanted == SOURCE_PERF ? "perf_event_open" : thread->source_name);
    warn(&error, wanted == SOURCE_PERF ? "Without --sample-source, a timer takes over" : "The program goes on");
    if (thread->buffer)
        munmap(thread->buffer, thread->buffer_bytes);
    thread->buffer = NULL;
    return SOURCE_NONE;
}

/* PAPI calls malloc, which ThreadSanitizer does not allow on a thread that it has not met. */
static void begin_thread(void *is_before_sanitizer) {
    struct error error = {"ThreadSanitizer does not let PAPI start on a new thread"};
    struct sampled_thread *thread = sampled_self ? NULL : heap_allocate(sizeof *thread);
    if (!thread)
        return;
    *thread =
        (struct sampled_thread){.serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED), .id = pthread_self()};
    if (sampler.papi && (*(const bool *)is_before_sanitizer || !counters_begin(thread, &error)))
        warn(&error, "The program goes on without PAPI on that thread");
    thread->source = begin_source(thread);
    sampled_self = thread;
    pthread_setspecific(exit_key, thread);
    if (thread->source != SOURCE_NONE) {
        sampler.host->sampling->number_thread(thread->serial);
        collector_adopt(thread);
    }
}

/* Programs often block all signals in their workers. */
void sampler_meets_thread(bool is_before_sanitizer) {
    (is_before_sanitizer ? sampler.host->sampling->visit_before_sanitizer : sampler.host->visit)(begin_thread,
                                                                                                 &is_before_sanitizer);
    if (!sampled_self || (sampled_self->source != SOURCE_PAPI && sampled_self->source != SOURCE_TIMER))
        return;
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, sampled_self->source == SOURCE_PAPI ? PAPI_SIGNAL : TIMER_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
}

static void end_thread(void *unused) {
    (void)unused;
    struct sampled_thread *thread = sampled_self;
    if (!thread)
        return;
    sampled_self = NULL;
    if (thread->source == SOURCE_TIMER)
        timer_delete(thread->timer);
    counters_end(thread);
    signals_end(thread);
    if (thread->source == SOURCE_NONE)
        heap_free(thread);
    else
        collector_release(thread);
}

static void thread_ends(void *unused) {
    sampler.host->visit(end_thread, unused);
}

/* It would kill the program that exec starts, even if it is only pending. */
static void silence_papi(void) {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, PAPI_SIGNAL);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    while (sigtimedwait(&own, NULL, &(struct timespec){0}) > 0) {
    }
}

static void process_ends(enum process_ending ending) {
    int saved_errno = errno;
    struct error error;
    if (ending == ENDING_BY_EXEC && sampler.options.source == SOURCE_PAPI)
        silence_papi();
    if (ending == ENDING_FAILED && sampler.options.source == SOURCE_PAPI)
        prctl(PR_TASK_PERF_EVENTS_ENABLE);
    if (ending == ENDING_BY_EXIT && counters_were_closed()) {
        error_set(&error, "the program has closed PAPI's descriptors");
        warn(&error, "The counters stop there");
    }
    if (ending != ENDING_FAILED)
        collector_catch_up();
    errno = saved_errno;
}

void sampler_meets_unload(void) {
    if (sampler.options.source != SOURCE_NONE)
        sampler.host->visit(collector_unwind_all, NULL);
}

/* PAPI's sets are the parent's, and it cannot be started anew. Without a hold on the collector, that may have been in
 * the midst of anything, and the child is not sampled. */
static void begin_child(bool is_collector_whole) {
    sampled_self = NULL;
    last_serial = 0;
    sampler.is_forked = true;
    sampler.papi = NULL;
    if (sampler.options.source == SOURCE_PAPI || !is_collector_whole)
        sampler.options.source = SOURCE_NONE;
    if (sampler.options.source == SOURCE_NONE)
        return;
    collector_reset();
    begin_thread(&(bool){false});
}

static void process_forks(enum fork_moment moment) {
    if (moment == FORK_COMES)
        holds_collector = sampler.options.source != SOURCE_NONE && collector_hold();
    else if (moment != FORK_WAS_UNSEEN && holds_collector)
        collector_let_go();
    if (moment == FORK_IN_CHILD || moment == FORK_WAS_UNSEEN)
        begin_child(moment == FORK_IN_CHILD && holds_collector);
}

/* They would count as ranks, and lower all means. */
static bool is_launcher(void) {
    const char *own = program_invocation_short_name;
    return is_launcher_command(own) || is_launcher_daemon(own) || strcmp(own, "spur") == 0;
}

static bool start(void) {
    static struct sampler_hooks hooks = {.ends = process_ends, .forks = process_forks};
    struct error error;
    sampler.host = spur_internal_host();
    if (!sample_options_read(&sampler.options, &error)) {
        warn(&error, "The program is not sampled");
        return false;
    }
    /* Valgrind runs other code than the program's. */
    if (is_launcher() || (sampler.options.source == SOURCE_AUTO && sampler.host->sampling->is_under_valgrind()))
        sampler.options = (struct sample_options){0};
    if ((sampler.options.source == SOURCE_NONE && sampler.options.papi_count == 0) ||
        pthread_key_create(&exit_key, thread_ends) != 0)
        return false;
    if (sampler.options.papi_count > 0 && !counters_load(&error))
        warn(&error, "The program goes on without it");
    for (int known = KNOWN_SAMPLE_CPU; sampler.options.source != SOURCE_NONE && known <= KNOWN_SAMPLES_LOST; known++)
        sampler.known_ids[known] = spur_counter_register(known_counters[known].name, known_counters[known].unit) - 1;
    collector_reset();
    hooks.meter = sampler.options.counter_count > 0 ? counters_read_at_boundary : NULL;
    sampler.host->sampling->attach(&hooks);
    sampler_meets_thread(false);
    return true;
}

bool sampler_start_once(void) {
    static bool has_started;
    static bool is_on;
    if (!has_started) {
        has_started = true;
        is_on = spur_internal_host()->is_wanted() && start();
    }
    return is_on;
}
