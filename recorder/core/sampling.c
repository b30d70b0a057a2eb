/* Samples are sorted out a moment after they were taken, so each switch is kept with its time for a while. */
#include "recorder/core/sampling.h"

#include <spur/spur.h>
#include <string.h>

#include "formats/journal/variables.h"
#include "recorder/core/budget.h"
#include "recorder/core/definitions.h"
#include "recorder/core/meters.h"
#include "recorder/core/threads.h"
#include "recorder/stacks/stacks.h"

enum { KEPT_SWITCHES = 1 << 17 };

const char *sampled_stage_name;

/* These change only under the session's lock. Each switch turns sampling the other way. */
static bool is_stopped, is_paused, starts_on = true;
static uint32_t threads_in_stage;
static uint64_t switch_count, switches_ns[KEPT_SWITCHES];

static const struct sampler_hooks *sampler;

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

static void set_stopped(void *stops) {
    is_stopped = *(const bool *)stops;
    note_change();
}

static void add_to_stage(void *step) {
    threads_in_stage += (uint32_t) * (const int *)step;
    note_change();
}

static void change(guest_task *task, void *value) {
    if (session_state() != SESSION_OFF)
        session_visit(task, value);
}

void spur_sampling_start(void) {
    change(set_stopped, &(bool){false});
}

void spur_sampling_stop(void) {
    change(set_stopped, &(bool){true});
}

void sampling_note_push(uint32_t stage) {
    stages.depth++;
    if (stages.sampled_depth || stage == 0 || stage != region_find(sampled_stage_name, REGION_STAGE))
        return;
    stages.sampled_depth = stages.depth;
    change(add_to_stage, &(int){1});
}

void sampling_note_pop(void) {
    if (stages.depth == 0 || stages.depth-- != stages.sampled_depth)
        return;
    stages.sampled_depth = 0;
    change(add_to_stage, &(int){-1});
}

void sampling_ends(enum process_ending ending) {
    const struct sampler_hooks *hooks = __atomic_load_n(&sampler, __ATOMIC_ACQUIRE);
    if (hooks && session_is_this_process())
        hooks->ends(ending);
}

void sampling_forks(enum fork_moment moment) {
    const struct sampler_hooks *hooks = __atomic_load_n(&sampler, __ATOMIC_ACQUIRE);
    if (hooks)
        hooks->forks(moment);
}

static void add_meter(void *unused) {
    (void)unused;
    meters_add(sampler->meter);
}

static void attach(const struct sampler_hooks *hooks) {
    __atomic_store_n(&sampler, hooks, __ATOMIC_RELEASE);
    if (hooks->meter)
        session_visit(add_meter, NULL);
}

static bool has_journal(void) {
    return session_state() == SESSION_RECORDING;
}

static void start_journal(void) {
    pthread_mutex_lock(&session.lock);
    session.is_only_sampled |= session.state == SESSION_WANTED;
    session_start();
    pthread_mutex_unlock(&session.lock);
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

static void define(const struct entry *entries, size_t count) {
    pthread_mutex_lock(&session.lock);
    session_define_all(entries, count);
    pthread_mutex_unlock(&session.lock);
}

static void note(const char *sentence) {
    pthread_mutex_lock(&session.lock);
    definitions_add_note(sentence);
    pthread_mutex_unlock(&session.lock);
}

/* Only a limit of the user's needs the lock, for which the sample may have to wait. */
static uint32_t node_of_sample(const struct sample *sample, enum urgency *urgency) {
    struct path_room room = ANY_PATHS;
    if (budget_is_given()) {
        pthread_mutex_lock(&session.lock);
        room = budget_room_for_paths();
        pthread_mutex_unlock(&session.lock);
    }
    return stacks_node_of_sample(sample, room, urgency);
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

const struct sampling_host sampling_host = {
    .attach = attach,
    .is_visiting = visit_is_under_way,
    .is_sanitized = guest_is_sanitized,
    .is_under_valgrind = guest_is_under_valgrind,
    .visit_before_sanitizer = guest_visit_before_sanitizer,
    .number_thread = thread_set_serial,
    .fate_at = fate_at,
    .has_journal = has_journal,
    .clock_now = clock_now,
    .start_helper = helper_start,
    .wake_helper = helper_wake,
    .watch = helper_watch,
    .start_journal = start_journal,
    .object = object,
    .define = define,
    .open_stream = open_stream,
    .close_stream = close_stream,
    .note = note,
    .node_of_sample = node_of_sample,
    .define_nodes = stacks_define,
    .survey_libraries = stacks_survey,
};
