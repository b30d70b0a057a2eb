/* What the parts of the sampler share. A sampled thread sets its own source up and takes it down. The collector empties
 * all their buffers. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "recorder/core/host.h"
#include "recorder/core/sample.h"
#include "recorder/sources/samples/papi_plugin.h"

/* Hardly any program uses it, and it is ignored by default, so one that resets its handlers comes to no harm. */
#define TIMER_SIGNAL SIGURG

#define PAPI_SIGNAL (SIGRTMIN + 2)

/* A sample that is unwound, and waits for the journal. */
struct settled_sample {
    uint64_t ticks;
    uint32_t node;
    uint64_t cpu_us, counts[MOST_PAPI_COUNTERS];
};

struct sampled_thread {
    struct sampled_thread *next;
    uint64_t serial;
    pthread_t id;
    enum sample_source_kind source;
    const char *source_name;
    uint8_t *buffer;               /* mapped, and absent in a forked child */
    size_t buffer_bytes, capacity; /* the second in samples */
    uint64_t lost;
    bool is_finished; /* the thread no longer touches this */

    /* Of perf: the buffer of the one early sample, until that is taken, and whether the first regular one is dropped.
     */
    uint8_t *early_buffer;
    size_t early_bytes;
    bool drops_next;
    bool is_watched; /* its samples wake the collector, and its buffer says when it blocks */

    /* Of the sources that send signals. The handler raises `filled`, and the collector `emptied`. */
    uint64_t filled, emptied;
    uintptr_t stack_begin, stack_end;
    uint64_t cpu_us;
    timer_t timer;
    void *handler_stack; /* NULL unless spur gave the thread its alternate stack */

    bool has_counters;
    volatile bool is_reading_counters;
    int counter_set;
    long long at_sample[MOST_PAPI_COUNTERS + 1], at_boundary[MOST_PAPI_COUNTERS + 1];

    /* The collector's. */
    VECTOR(struct settled_sample) settled;
    struct recorder_thread *stream;
    uint64_t reported_lost;
    uint64_t plain_samples;                   /* in a row, whose copies were enough */
    uint64_t last_sample_ns, urgent_until_ns; /* the handler reads the second */
};

struct sampler {
    struct sample_options options;
    bool is_forked;
    const struct recorder_host *host;
    const struct papi_plugin *papi;           /* NULL unless it is needed */
    uint32_t counter_ids[MOST_PAPI_COUNTERS]; /* in the journal */
    uint32_t known_ids[KNOWN_COUNTER_COUNT];  /* of those that sampling has */
};

extern struct sampler sampler __attribute__((visibility("hidden")));
extern THREAD_LOCAL struct sampled_thread *sampled_self __attribute__((visibility("hidden")));

/* For the stand-ins. The first begins with the calling thread, and is false if this process is not to be sampled. The
 * second runs on each later thread. Where ThreadSanitizer is linked into the program, it meets the thread only
 * afterwards. The third comes before and after dlclose. */
bool sampler_start_once(void);
void sampler_meets_thread(bool is_before_sanitizer);
void sampler_meets_unload(void);

/* About how many samples a busy thread gives in a second. */
uint64_t expected_rate_hz(void);

/* What is known of a thread between a sample and now. */
enum sample_sequel { SEQUEL_UNKNOWN, SEQUEL_BLOCKED, SEQUEL_RAN_ON, SEQUEL_RAN_UNDER_A_PERIOD };

/* The sources. A thread begins one in a visit; false, with errno, if it cannot. The collector takes the samples that
 * are there, each of which is valid during the call. */
typedef void sample_taker(struct sampled_thread *thread, struct sample *sample, enum sample_sequel sequel);

bool perf_begin(struct sampled_thread *thread);
void perf_empty(struct sampled_thread *thread, sample_taker *take, bool is_finished);
bool perf_has_blocked(const struct sampled_thread *thread); /* since the sample that is being taken */

bool signals_begin(struct sampled_thread *thread);
void signals_end(struct sampled_thread *thread);
bool timer_begin(struct sampled_thread *thread);
papi_overflow signals_on_overflow;
void signals_empty(struct sampled_thread *thread, sample_taker *take);
