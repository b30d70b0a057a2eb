/* A process that records nothing else joins the trace only once it has done some work, so that the shells and small
 * commands of a script stay out of it. The helper then has to open the journal's files. It does so only while the
 * program is not busy with dup2, and dup2 waits for it. */
#include "recorder/sources/samples/streams.h"

#include <stdlib.h>
#include <string.h>

#include "recorder/core/openings.h"

enum { JOINING_CPU_US = 50000, TOTALS_PERIOD_NS = 1000000000 };

static struct {
    bool has_joined;
    struct clock_pair start, now;
    /* The first thread's stream, which has the totals too and so outlives it. */
    struct recorder_thread *main;
    struct entry main_entry;
    uint64_t taken, lost; /* since the totals were written */
    uint64_t written_ns, written_cpu_us, own_cpu_us;
    bool is_joining;
    uint32_t redirections_begun, redirections_ended, redirections_seen;
} state;

/* The collector may have had other threads before this one. */
static uint64_t programs_cpu_us(void) {
    static THREAD_LOCAL uint64_t counted_us;
    uint64_t thread_us = clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
    state.own_cpu_us += thread_us - counted_us;
    counted_us = thread_us;
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000 - state.own_cpu_us;
}

void streams_reset(void) {
    memset(&state, 0, sizeof state);
    state.start = sampler.host->sampling->clock_now();
    state.written_cpu_us = clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000;
}

void streams_read_clock(void) {
    state.now = sampler.host->sampling->clock_now();
}

bool streams_may_be_written(void) {
    return sampler.host->sampling->has_journal() || clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000 > JOINING_CPU_US;
}

void streams_redirection_begins(void) {
    struct patience patience = {1000000, 5000000000};
    __atomic_add_fetch(&state.redirections_begun, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&state.is_joining, __ATOMIC_SEQ_CST) && yield_within(&patience)) {
    }
}

void streams_redirection_ends(void) {
    __atomic_add_fetch(&state.redirections_ended, 1, __ATOMIC_SEQ_CST);
}

/* It goes ahead if all redirections had ended by the last round. */
void streams_begin_round(bool is_awaited) {
    streams_read_clock();
    state.has_joined = state.has_joined || sampler.host->sampling->has_journal();
    uint32_t ended = __atomic_load_n(&state.redirections_ended, __ATOMIC_SEQ_CST);
    if (!state.has_joined && programs_cpu_us() > state.written_cpu_us + JOINING_CPU_US) {
        __atomic_store_n(&state.is_joining, true, __ATOMIC_SEQ_CST);
        state.has_joined =
            is_awaited || __atomic_load_n(&state.redirections_begun, __ATOMIC_SEQ_CST) == state.redirections_seen;
        if (state.has_joined)
            sampler.host->sampling->start_journal();
        __atomic_store_n(&state.is_joining, false, __ATOMIC_SEQ_CST);
    }
    state.redirections_seen = ended;
}

/* From the latest pair, so that a clock that is being slewed has no time to drift. */
static uint64_t ticks_at(uint64_t monotonic_ns) {
    __int128 ahead_ns = (int64_t)(monotonic_ns - state.now.monotonic_ns);
    uint64_t span_ns = state.now.monotonic_ns - state.start.monotonic_ns;
    return state.now.ticks + (uint64_t)(span_ns ? ahead_ns * (state.now.ticks - state.start.ticks) / span_ns : 0);
}

void streams_add(struct sampled_thread *thread, const struct sample *sample, uint32_t node, bool is_wanted) {
    state.taken++;
    if (node == NONE || !VECTOR_RESERVE(&thread->settled, 1)) {
        state.lost += is_wanted;
        return;
    }
    struct settled_sample *settled = &thread->settled.items[thread->settled.count++];
    *settled = (struct settled_sample){.ticks = ticks_at(sample->monotonic_ns), .node = node, .cpu_us = sample->cpu_us};
    memcpy(settled->counts, sample->counts, sizeof settled->counts);
}

static struct entry entry_of(const struct sampled_thread *thread) {
    return (struct entry){.kind = ENTRY_SAMPLES,
                          .serial = {.serial = thread->serial,
                                     .period = sampler.options.period,
                                     .counts_time = thread->source != SOURCE_PAPI},
                          .text = thread->source_name,
                          .text_bytes = strlen(thread->source_name)};
}

static struct recorder_thread *main_stream(void) {
    if (!state.main && state.main_entry.text)
        state.main = sampler.host->sampling->open_stream(state.main_entry);
    return state.main;
}

static void write_count(struct recorder_thread *stream, uint32_t counter, uint64_t amount) {
    if (amount > 0)
        record_untimed(stream, SLOT_COUNT, counter, flops_to_slot((double)amount));
}

/* Samples hardly compress. A whole ring of them would be the largest frame by far, and come minutes late. */
static void write_sample(struct recorder_thread *stream, const struct settled_sample *sample) {
    if (stream->ring->state.used >= RING_SLOTS / 8)
        stream->flush(stream);
    write_count(stream, sampler.known_ids[KNOWN_SAMPLE_CPU], sample->cpu_us);
    for (int i = 0; i < sampler.options.counter_count; i++)
        write_count(stream, sampler.counter_ids[i], sample->counts[i]);
    uint32_t at;
    if (ring_reserve(stream, 1, &at)) {
        ring_put(stream->ring, at, SLOT_SAMPLE | SLOT_TIMED, sample->node, sample->ticks);
        ring_publish(stream->ring, at + 1);
    }
}

bool streams_write(struct sampled_thread *thread, bool is_finished) {
    uint64_t lost = __atomic_load_n(&thread->lost, __ATOMIC_RELAXED) - thread->reported_lost;
    thread->reported_lost += lost;
    state.lost += lost;
    state.taken += lost;
    bool is_main = thread->serial == MAIN_THREAD_SERIAL;
    if (is_main)
        state.main_entry = entry_of(thread);
    if (thread->settled.count > 0 && !state.has_joined)
        return false;
    if (thread->settled.count > 0 && !thread->stream)
        thread->stream = is_main ? main_stream() : sampler.host->sampling->open_stream(entry_of(thread));
    if (thread->stream && thread->settled.count > 0)
        sampler.host->sampling->define_nodes();
    for (size_t i = 0; thread->stream && i < thread->settled.count; i++)
        write_sample(thread->stream, &thread->settled.items[i]);
    state.lost += thread->stream ? 0 : thread->settled.count;
    thread->settled.count = 0;
    if (is_finished && thread->stream && !is_main)
        sampler.host->sampling->close_stream(thread->stream);
    if (is_finished)
        free(thread->settled.items);
    return true;
}

void streams_end_round(bool is_urgent) {
    bool is_due = is_urgent || state.now.monotonic_ns - state.written_ns >= TOTALS_PERIOD_NS;
    if (!state.has_joined || !is_due || !main_stream())
        return;
    uint64_t cpu_us = programs_cpu_us();
    cpu_us = cpu_us > state.written_cpu_us ? cpu_us : state.written_cpu_us;
    write_count(state.main, sampler.known_ids[KNOWN_PROCESS_CPU], cpu_us - state.written_cpu_us);
    write_count(state.main, sampler.known_ids[KNOWN_SAMPLES_TAKEN], state.taken);
    write_count(state.main, sampler.known_ids[KNOWN_SAMPLES_LOST], state.lost);
    state.taken = state.lost = 0;
    state.written_ns = state.now.monotonic_ns;
    state.written_cpu_us = cpu_us;
}

void streams_close(void) {
    if (state.main)
        sampler.host->sampling->close_stream(state.main);
    state.main = NULL;
}
