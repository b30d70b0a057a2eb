/* Events and stages, and what libspur offers to spur's other libraries. */
#include <spur/spur.h>
#include <string.h>

#include "recorder/core/budget.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/counters.h"
#include "recorder/core/definitions.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/memory.h"
#include "recorder/core/meters.h"
#include "recorder/core/pauses.h"
#include "recorder/core/sampling.h"
#include "recorder/core/threads.h"

static uint32_t region(const char *name, enum region_kind kind, enum region_role role) {
    struct visit visit;
    uint32_t id = region_find(name, kind);
    if (id || !session_enter(&visit))
        return id;
    id = region_define(name, kind, role);
    session_leave(&visit);
    return id;
}

static uint32_t function(const char *path, const char *identity, uint64_t offset, size_t name_bytes) {
    pthread_mutex_lock(&session.lock);
    uint32_t id = region_define_function(path, identity, offset, name_bytes);
    pthread_mutex_unlock(&session.lock);
    return id;
}

static bool could_be_plain(const struct recorder_thread *thread) {
    return thread->use_counter && session_state() != SESSION_OFF && !meters_are_on() && pauses_are_over(thread);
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

/* Stages are recorded during a pause too, so that each pop has its push. */
__attribute__((noinline)) static void record_slowly(unsigned kind, uint32_t reference) {
    struct recorder_thread *thread = thread_get();
    if (!thread || session_state() == SESSION_OFF)
        return;
    if (kind == SLOT_PUSH || kind == SLOT_POP)
        pauses_hold_all(thread);
    else if (pauses_skip(thread, kind == SLOT_ENTER, reference))
        return;
    meters_read(thread);
    record_now(thread, kind, reference);
    become_plain(thread);
}

/* The hot path. All that is rare is behind one tail call, so it needs no stack frame. */
static inline void record(unsigned kind, uint32_t reference) {
    struct recorder_thread *thread = current_thread;
    if (!thread) {
        if (__builtin_expect(session_state() != SESSION_OFF, 0))
            record_slowly(kind, reference);
        return;
    }
    struct ring *ring = thread->ring;
    uint32_t at = ring->state.used;
    if (__builtin_expect(at >= RING_SLOTS || !thread_is_plain(thread), 0)) {
        record_slowly(kind, reference);
        return;
    }
    ring_put(ring, at, kind | SLOT_TIMED, reference, clock_ticks(true));
    ring_publish(ring, at + 1);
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
    struct recorder_thread *thread = current_thread;
    if (thread && thread->stage_depth++ < NAMED_POPS)
        thread->stages[thread->stage_depth - 1] = stage;
    if (__builtin_expect(sampled_stage_name != NULL, 0))
        sampling_note_push(stage);
}

void spur_stage_pop(void) {
    if (__builtin_expect(sampled_stage_name != NULL, 0))
        sampling_note_pop();
    struct recorder_thread *thread = current_thread;
    bool is_named = thread && thread->stage_depth > 0 && --thread->stage_depth < NAMED_POPS;
    record(SLOT_POP, is_named ? thread->stages[thread->stage_depth] : 0);
}

static bool is_wanted(void) {
    struct visit visit;
    if (session_enter(&visit))
        session_leave(&visit);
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
    return own && session_state() != SESSION_OFF && thread() == own ? own : NULL;
}

static void warn_once_per_job(const char *message) {
    if (session.process.launcher_rank == 0)
        guest_say(message);
}

static void define(const struct entry *entry) {
    struct visit visit;
    if (!session_enter(&visit))
        return;
    session_define(entry);
    session_leave(&visit);
    if (entry->kind == ENTRY_WORLD && entry->world.size == 1 && session.process.launcher_size > 1)
        warn_once_per_job("the launcher started several processes, but each is alone in its MPI_COMM_WORLD. If they "
                          "are meant to work together, use the launcher of the MPI that the program was built with");
}

static void note_unseen(const char *sentence) {
    if (thread_get())
        define(&(struct entry){.kind = ENTRY_UNSEEN, .text = sentence, .text_bytes = strlen(sentence)});
}

static void stop(const char *cause) {
    struct visit visit;
    if (session_enter(&visit)) {
        struct error error;
        error_set(&error, "%s", cause);
        session_stop(&error);
        session_leave(&visit);
    }
}

const struct recorder_host *spur_internal_host(void) {
    static const struct recorder_host host = {RECORDER_HOST_VERSION,
                                              is_wanted,
                                              thread,
                                              region,
                                              define,
                                              stop,
                                              guest_say,
                                              clock_offsets_begin,
                                              clock_offsets_end,
                                              process_ends,
                                              process_goes_on,
                                              warn_once_per_job,
                                              record_setting,
                                              memory_watch,
                                              memory_note,
                                              meters_read,
                                              visit_begin,
                                              visit_end,
                                              function,
                                              budget_is_limited,
                                              &session.filter,
                                              thread_variable,
                                              counting_thread,
                                              &sampling_host,
                                              child_was_killed,
                                              note_unseen};
    return &host;
}
