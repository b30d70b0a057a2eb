/* libspur-sampler.so: the start of sampling in a process, and its begin and end on each thread. */
#include "recorder/sampler/sampler.h"

#include <errno.h>
#include <spur/spur.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "recorder/heap/heap.h"
#include "recorder/launcher/launcher.h"
#include "recorder/sampler/collector.h"
#include "recorder/sampler/counters.h"
#include "recorder/sampler/modules.h"
#include "recorder/sampler/plugin.h"

__attribute__((visibility("default"))) sampler_start spur_internal_start_sampler;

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

static enum sample_source_kind begin_source(struct sampled_thread *thread) {
    enum sample_source_kind wanted = sampler.options.source;
    if (wanted == SOURCE_NONE || (wanted == SOURCE_PAPI && !thread->has_counters))
        return SOURCE_NONE;
    if ((wanted == SOURCE_ANY || wanted == SOURCE_PERF) && perf_begin(thread))
        return SOURCE_PERF;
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
    *thread = (struct sampled_thread){.serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED)};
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
static void thread_starts(bool is_before_sanitizer) {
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

static void refresh_modules(void *unused) {
    (void)unused;
    if (sampler.options.source != SOURCE_NONE && collector_hold()) {
        modules_refresh();
        collector_let_go();
    }
}

static void survey_modules(void) {
    sampler.host->visit(refresh_modules, NULL);
}

/* PAPI's sets are the parent's, and it cannot be started anew. Without a hold on the collector, that may have been in
 * the midst of anything, and the child is not sampled. */
static void begin_child(bool is_collector_whole) {
    sampled_self = NULL;
    last_serial = 0;
    modules_inherit();
    sampler.papi = NULL;
    if (sampler.options.source == SOURCE_PAPI || !is_collector_whole)
        sampler.options.source = SOURCE_NONE;
    if (sampler.options.source == SOURCE_NONE)
        return;
    collector_reset();
    begin_thread(&(bool){false});
}

/* A child must not inherit a lock of the loader's that the collector holds. */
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

const struct sampler_plugin *spur_internal_start_sampler(void) {
    static const struct sampler_plugin plugin = {thread_starts, survey_modules, survey_modules};
    static struct sampler_hooks hooks = {.ends = process_ends, .forks = process_forks};
    struct error error;
    sampler.host = spur_internal_host();
    if (!sample_options_read(&sampler.options, &error)) {
        warn(&error, "The program is not sampled");
        return NULL;
    }
    if (is_launcher() || pthread_key_create(&exit_key, thread_ends) != 0)
        return NULL;
    if (sampler.options.papi_count > 0 && !counters_load(&error))
        warn(&error, "The program goes on without it");
    for (int known = KNOWN_SAMPLE_CPU; sampler.options.source != SOURCE_NONE && known <= KNOWN_SAMPLES_LOST; known++)
        sampler.known_ids[known] = spur_counter_register(known_counters[known].name, known_counters[known].unit) - 1;
    collector_reset();
    hooks.meter = sampler.options.counter_count > 0 ? counters_read_at_boundary : NULL;
    sampler.host->sampling->attach(&hooks);
    thread_starts(false);
    return &plugin;
}
