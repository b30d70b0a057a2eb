/* Events and stages, and what libspur offers to spur's other libraries. */
#include <spur/spur.h>
#include <string.h>

#include "recorder/core/budget.h"
#include "recorder/core/children.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/counters.h"
#include "recorder/core/definitions.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/paths.h"
#include "recorder/core/pauses.h"
#include "recorder/core/sampling.h"
#include "recorder/core/schedules.h"
#include "recorder/core/skipped.h"
#include "recorder/core/threads.h"
#include "recorder/core/tracks.h"
#include "recorder/stacks/stacks.h"

struct region_request {
    const char *name;
    enum region_kind kind;
    enum region_role role;
    uint32_t id;
};

static void define_region(void *data) {
    struct region_request *request = data;
    request->id = region_define(request->name, request->kind, request->role);
}

static uint32_t region(const char *name, enum region_kind kind, enum region_role role) {
    struct region_request request = {name, kind, role, region_find(name, kind)};
    if (!request.id)
        session_visit(define_region, &request);
    return request.id;
}

static void note_matches(void) {
    pthread_mutex_lock(&session.lock);
    definitions_note_matches();
    pthread_mutex_unlock(&session.lock);
}

static uint32_t function(const char *path, const char *identity, uint64_t offset, size_t name_bytes) {
    pthread_mutex_lock(&session.lock);
    uint32_t id = region_define_function(path, identity, offset, name_bytes);
    pthread_mutex_unlock(&session.lock);
    return id;
}

static void forget_unless_kept(void *descriptor) {
    *(int *)descriptor = descriptor_is_kept_file(*(int *)descriptor) ? *(int *)descriptor : -1;
}

static bool owns_descriptor(int descriptor) {
    return descriptor >= LOWEST_ASIDE_DESCRIPTOR && guest_visit(forget_unless_kept, &descriptor) && descriptor >= 0;
}

static bool could_be_plain(const struct recorder_thread *thread) {
    return thread->use_counter && session_state() != SESSION_OFF && !meters_are_on() && pauses_are_over(thread) &&
           !thread_holds_back(thread);
}

/* It asks again afterwards, since another thread may have begun a pause in between. */
static void become_plain(struct recorder_thread *thread) {
    thread->has_meters = meters_are_on();
    if (!could_be_plain(thread))
        return;
    __atomic_store_n(&thread->is_plain, true, __ATOMIC_SEQ_CST);
    if (!could_be_plain(thread))
        __atomic_store_n(&thread->is_plain, false, __ATOMIC_SEQ_CST);
}

/* An end goes the way of its begin. Stages are recorded during a pause too, so that each pop has its push. */
static bool is_left_out(struct recorder_thread *thread, unsigned kind, uint32_t region, bool *is_unopened) {
    bool is_paused = pauses_hold_all(thread) || pauses_hold_event(region);
    if (kind == SLOT_ENTER || kind == SLOT_PUSH) {
        bool is_skipped = is_paused && kind == SLOT_ENTER;
        open_regions_add(thread->open, slot_tag(kind, region) | (is_skipped ? OPEN_BUT_SKIPPED : 0));
        return is_skipped;
    }
    bool is_unlisted = thread->open->unlisted_count > 0;
    uint32_t begin = open_regions_take(thread->open, opening_tag(kind, region));
    *is_unopened = kind == SLOT_LEAVE && !is_unlisted && !begin;
    return is_unlisted ? is_paused && kind == SLOT_LEAVE : (begin & OPEN_BUT_SKIPPED) != 0;
}

/* A folding could not tell it from the end of an event that began before the folding did. */
static void record_unopened_end(struct recorder_thread *thread, uint32_t region) {
    uint32_t at;
    thread_set_writing(thread, true);
    if (ring_reserve(thread, 2, &at)) {
        ring_put(thread->ring, at, SLOT_LEAVE | SLOT_TIMED, region, clock_ticks(thread->use_counter));
        ring_put(thread->ring, at + 1, SLOT_MORE, 0, 0);
        ring_publish(thread->ring, at + 2);
    }
    thread_set_writing(thread, false);
}

__attribute__((noinline)) static void record_slowly(unsigned kind, uint32_t region) {
    struct recorder_thread *thread = thread_get();
    bool is_unopened = false;
    if (!thread || session_state() == SESSION_OFF || is_left_out(thread, kind, region, &is_unopened))
        return;
    meters_read(thread);
    if (is_unopened)
        record_unopened_end(thread, region);
    else
        record_now(thread, kind, region);
    become_plain(thread);
}

/* The hot path. All that is rare is behind one tail call, so it needs no stack frame. */
static inline __attribute__((always_inline)) void record(unsigned kind, uint32_t region) {
    struct recorder_thread *thread = current_thread;
    uint64_t ticks = 0;
    if (__builtin_expect(
            thread ? !record_boundary_quickly(thread, kind, region, &ticks) : session_state() != SESSION_OFF, 0))
        record_slowly(kind, region);
}

spur_event spur_event_register(const char *name) {
    return region(name, REGION_EVENT, ROLE_FUNCTION);
}

void(spur_event_begin)(spur_event event) {
    record(SLOT_ENTER, event);
}

void(spur_event_end)(spur_event event) {
    record(SLOT_LEAVE, event);
}

spur_stage spur_stage_register(const char *name) {
    return region(name, REGION_STAGE, ROLE_FUNCTION);
}

void spur_stage_push(spur_stage stage) {
    record(SLOT_PUSH, stage);
    if (__builtin_expect(sampled_stage_name != NULL, 0))
        sampling_note_push(stage);
}

void spur_stage_pop(void) {
    if (__builtin_expect(sampled_stage_name != NULL, 0))
        sampling_note_pop();
    struct recorder_thread *thread = thread_get();
    if (thread)
        record(SLOT_POP, open_regions_stage(thread->open));
}

static bool is_wanted(void) {
    session_visit(NULL, NULL);
    return session.asked;
}

static struct recorder_thread *thread(void) {
    struct recorder_thread *own = thread_get();
    if (!own || thread_is_plain(own))
        return own;
    struct recorder_thread *chosen = pauses_mpi_thread(own);
    if (chosen == own)
        become_plain(own);
    return chosen;
}

static struct recorder_thread **thread_variable(void) {
    return &current_thread;
}

static struct recorder_thread *counting_thread(void) {
    struct recorder_thread *own = thread_get();
    if (!own || session_state() == SESSION_OFF || pauses_hold_all(own))
        return NULL;
    become_plain(own);
    return own;
}

static void warn_once_per_job(const char *message) {
    if (session.process.launcher_rank == 0)
        guest_say(message);
}

static void write_entry(void *data) {
    const struct entry *entry = data;
    if (entry->kind == ENTRY_WORLD)
        budget_learn_ranks(entry->world.size);
    session_define(entry);
}

/* At both ends of the work, since MPI's start-up and shutdown mostly sleep. */
static void write_schedules(void *unused) {
    (void)unused;
    schedules_write();
}

static void define(const struct entry *entry) {
    session_visit(write_entry, (void *)entry);
    if (entry->kind == ENTRY_WORLD)
        session_visit(write_schedules, NULL);
    if (entry->kind == ENTRY_WORLD && entry->world.size == 1 && session.process.launcher_size > 1)
        warn_once_per_job("the launcher started several processes, but each is alone in its MPI_COMM_WORLD. If they "
                          "are meant to work together, use the launcher of the MPI that the program was built with");
}

static void note_unseen(const char *sentence) {
    if (thread_get())
        define(&(struct entry){.kind = ENTRY_UNSEEN, .text = sentence, .text_bytes = strlen(sentence)});
}

/* A pause may last until the process ends, in whatever way and on whichever thread. */
static void mpi_ends(void) {
    if (skipped_is_due() && thread_get())
        skipped_write(current_thread);
    session_visit(write_schedules, NULL);
    clock_offsets_end();
}

static void stop_session(void *cause) {
    struct error error;
    error_set(&error, "%s", (const char *)cause);
    session_stop(&error);
}

static void stop(const char *cause) {
    session_visit(stop_session, (void *)cause);
}

const struct recorder_host *spur_internal_host(void) {
    static struct jump_watch jumps;
    static const struct recorder_host host = {
        .version = RECORDER_HOST_VERSION,
        .is_wanted = is_wanted,
        .thread = thread,
        .region = region,
        .define = define,
        .stop = stop,
        .warn = guest_say,
        .clock_offsets_begin = clock_offsets_begin,
        .mpi_ends = mpi_ends,
        .process_ends = process_ends,
        .process_goes_on = process_goes_on,
        .warn_once_per_job = warn_once_per_job,
        .setting = record_setting,
        .memory_watch = memory_watch,
        .memory_note = memory_note,
        .meters_read = meters_read,
        .visit = guest_visit,
        .function = function,
        .has_size_limit = budget_is_given,
        .filter = &session.filter,
        .thread_variable = thread_variable,
        .counting_thread = counting_thread,
        .sampling = &sampling_host,
        .child_was_killed = child_was_killed,
        .note_unseen = note_unseen,
        .note_matches = note_matches,
        .signal_is_sent = signal_is_sent,
        .jumps = &jumps,
        .call_alone = call_alone,
        .callers = stacks_callers,
        .note_unload = stacks_note_unload,
        .unloads = &stacks_unloads,
        .tracks = &tracks_host,
        .openings = &session.openings,
        .file = paths_find_file,
        .path_is_readable = path_is_readable,
        .mpi_file = paths_add_mpi_file,
        .between_writes = session_between_writes,
        .owns_descriptor = owns_descriptor,
    };
    return &host;
}
