/* Samples are sorted out a moment after they were taken, so each switch is kept with its time for a while. */
#include "recorder/core/sampling.h"

#include <spur/spur.h>
#include <string.h>

#include "formats/journal/variables.h"
#include "recorder/core/definitions.h"
#include "recorder/core/meters.h"
#include "recorder/core/threads.h"

enum { KEPT_SWITCHES = 1 << 17 };

const char *sampled_stage_name;

/* These change only under the session's lock. Each switch turns sampling the other way. */
static bool is_stopped, is_paused, starts_on = true;
static uint32_t threads_in_stage;
static uint64_t switch_count, switches_ns[KEPT_SWITCHES];

static void (*ending_hook)(enum process_ending ending);

static THREAD_LOCAL struct { uint32_t depth, sampled_depth; } stages;

static bool is_wanted(void) {
    return !is_stopped && !is_paused && (!sampled_stage_name || threads_in_stage > 0);
}

static void note_change(void) {
    if (is_wanted() == (starts_on != (switch_count % 2 == 1)))
        return;
    __atomic_store_n(&switches_ns[switch_count % KEPT_SWITCHES], clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
    __atomic_store_n(&switch_count, switch_count + 1, __ATOMIC_RELEASE);
}

/* Half of the switches are left alone, since the program may be overwriting the oldest. */
static enum sample_fate fate_at(uint64_t monotonic_ns) {
    uint64_t high = __atomic_load_n(&switch_count, __ATOMIC_ACQUIRE);
    uint64_t oldest = high > KEPT_SWITCHES / 2 ? high - KEPT_SWITCHES / 2 : 0;
    uint64_t before = oldest;
    while (before < high) {
        uint64_t middle = (before + high) / 2;
        if (__atomic_load_n(&switches_ns[middle % KEPT_SWITCHES], __ATOMIC_RELAXED) <= monotonic_ns)
            before = middle + 1;
        else
            high = middle;
    }
    return oldest > 0 && before == oldest   ? SAMPLE_TOO_OLD
           : starts_on != (before % 2 == 1) ? SAMPLE_KEPT
                                            : SAMPLE_UNWANTED;
}

void sampling_configure(void) {
    const char *stage = variable_text(SAMPLE_STAGE_VARIABLE);
    sampled_stage_name = stage ? strdup(stage) : NULL;
    is_stopped = variable_is_on(SAMPLE_PAUSED_VARIABLE);
    starts_on = is_wanted();
}

void sampling_note_pause(bool pauses) {
    is_paused = pauses;
    note_change();
}

/* `stops` is NULL if that stays as it is. */
static void change(const bool *stops, int stage_step) {
    struct visit visit;
    if (session_state() == SESSION_OFF || !session_enter(&visit))
        return;
    is_stopped = stops ? *stops : is_stopped;
    threads_in_stage += (uint32_t)stage_step;
    note_change();
    session_leave(&visit);
}

void spur_sampling_start(void) {
    change(&(bool){false}, 0);
}

void spur_sampling_stop(void) {
    change(&(bool){true}, 0);
}

void sampling_note_push(uint32_t stage) {
    stages.depth++;
    if (stages.sampled_depth || stage == 0 || stage != region_find(sampled_stage_name, REGION_STAGE))
        return;
    stages.sampled_depth = stages.depth;
    change(NULL, 1);
}

void sampling_note_pop(void) {
    if (stages.depth == 0 || stages.depth-- != stages.sampled_depth)
        return;
    stages.sampled_depth = 0;
    change(NULL, -1);
}

void sampling_ends(enum process_ending ending) {
    void (*hook)(enum process_ending ending) = __atomic_load_n(&ending_hook, __ATOMIC_ACQUIRE);
    if (hook && session_is_this_process())
        hook(ending);
}

static void attach(void (*ends)(enum process_ending ending), void (*meter)(struct recorder_thread *thread)) {
    struct visit visit;
    __atomic_store_n(&ending_hook, ends, __ATOMIC_RELEASE);
    if (meter && session_enter(&visit)) {
        meters_add(meter);
        session_leave(&visit);
    }
}

static bool has_journal(void) {
    return session_state() == SESSION_RECORDING;
}

static struct clock_pair clock_now(void) {
    return clock_pair_now(session.use_counter);
}

static uint32_t object(const char *path, const char *identity) {
    pthread_mutex_lock(&session.lock);
    uint32_t id = object_define(path, identity);
    pthread_mutex_unlock(&session.lock);
    return id;
}

static void define(const struct entry *entry) {
    pthread_mutex_lock(&session.lock);
    session_define(entry);
    pthread_mutex_unlock(&session.lock);
}

static struct recorder_thread *open_stream(struct entry samples) {
    pthread_mutex_lock(&session.lock);
    struct recorder_thread *stream = threads_open_stream(samples);
    pthread_mutex_unlock(&session.lock);
    return stream;
}

static void close_stream(struct recorder_thread *stream) {
    pthread_mutex_lock(&session.lock);
    threads_close_stream(stream);
    pthread_mutex_unlock(&session.lock);
}

const struct sampling_host sampling_host = {attach,      thread_set_serial,  fate_at, has_journal,
                                            clock_now,   guest_start_thread, object,  define,
                                            open_stream, close_stream};
