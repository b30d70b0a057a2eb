/* Counts of pauses that any thread reads without a lock. */
#include "recorder/core/pauses.h"

#include <spur/spur.h>
#include <stdlib.h>

#include "formats/model/record.h"
#include "recorder/core/counters.h"
#include "recorder/core/definitions.h"
#include "recorder/core/meters.h"
#include "recorder/core/sampling.h"
#include "recorder/core/skipped.h"

enum { PAGE_EVENTS = 4096 };

struct thread_pauses {
    bool is_in_pause;
    struct recorder_thread *stand_in; /* NULL until an MPI call needs it */
};

/* These change only under the session's lock. */
uint32_t all_pauses;
static uint32_t event_pauses, pause_region;
static uint32_t *pauses_by_event[SLOT_NO_REFERENCE / PAGE_EVENTS + 1];

static uint32_t load(const uint32_t *count) {
    return __atomic_load_n(count, __ATOMIC_SEQ_CST);
}

static void *needed(void *memory) {
    if (!memory)
        spur_internal_host()->stop("out of memory");
    return memory;
}

static struct thread_pauses *pauses_of(struct recorder_thread *thread) {
    return thread->pauses ? thread->pauses : (thread->pauses = needed(calloc(1, sizeof *thread->pauses)));
}

bool pauses_hold_all(struct recorder_thread *thread) {
    bool is_paused = load(&all_pauses) > 0;
    bool was_paused = thread->pauses && thread->pauses->is_in_pause;
    if (!is_paused && (was_paused || skipped_is_due()))
        skipped_write(thread);
    if (is_paused != was_paused && pauses_of(thread)) {
        thread->pauses->is_in_pause = is_paused;
        meters_read(thread);
        record_now(thread, is_paused ? SLOT_ENTER : SLOT_LEAVE, load(&pause_region));
    }
    return is_paused;
}

bool pauses_hold_event(uint32_t event) {
    const uint32_t *page =
        event < SLOT_NO_REFERENCE ? __atomic_load_n(&pauses_by_event[event / PAGE_EVENTS], __ATOMIC_ACQUIRE) : NULL;
    return page && load(&page[event % PAGE_EVENTS]) > 0;
}

bool pauses_are_over(const struct recorder_thread *thread) {
    return load(&all_pauses) == 0 && load(&event_pauses) == 0 && !(thread->pauses && thread->pauses->is_in_pause);
}

struct recorder_thread *pauses_mpi_thread(struct recorder_thread *thread) {
    /* A call that MPI makes inside another belongs with that one. */
    if (thread->pauses && thread->pauses->stand_in && thread->pauses->stand_in->in_mpi)
        return thread->pauses->stand_in;
    if (thread->in_mpi || !pauses_hold_all(thread))
        return thread;
    if (!thread->pauses ||
        (!thread->pauses->stand_in && !(thread->pauses->stand_in = needed(skipped_new_stand_in(thread)))))
        return NULL;
    skipped_begin_call(thread->pauses->stand_in);
    return thread->pauses->stand_in;
}

bool pauses_is_in_mpi(const struct recorder_thread *thread) {
    return thread->in_mpi || (thread->pauses && thread->pauses->stand_in && thread->pauses->stand_in->in_mpi);
}

void pauses_reset(struct recorder_thread *thread) {
    if (thread->pauses)
        thread->pauses->is_in_pause = false;
    if (thread->pauses && thread->pauses->stand_in)
        thread->pauses->stand_in->in_mpi = false;
}

/* Needs the lock. NULL if the handle is no event's, or memory ran out. */
static uint32_t *count_of(spur_event event) {
    if (!region_is_event(event))
        return NULL;
    uint32_t **page = &pauses_by_event[event / PAGE_EVENTS];
    if (!*page)
        __atomic_store_n(page, calloc(PAGE_EVENTS, sizeof **page), __ATOMIC_RELEASE);
    return *page ? &(*page)[event % PAGE_EVENTS] : NULL;
}

void pauses_exclude(uint32_t event) {
    enum { FOR_GOOD = 1 << 30 };
    uint32_t *count = count_of(event);
    if (!count)
        return;
    __atomic_store_n(count, FOR_GOOD, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&event_pauses, 1, __ATOMIC_SEQ_CST);
    threads_leave_plain();
}

struct pause_change {
    const spur_event *event; /* NULL for all recording */
    int step;
    bool is_known, is_valid, turns;
};

static void count_change(void *data) {
    struct pause_change *change = data;
    uint32_t *count = change->event ? count_of(*change->event) : &all_pauses;
    change->is_known = count != NULL;
    change->is_valid = count && (change->step > 0 || *count > 0);
    if (!change->event && !pause_region)
        __atomic_store_n(&pause_region, region_define(PAUSE_NAME, REGION_EVENT, ROLE_FUNCTION), __ATOMIC_SEQ_CST);
    change->turns =
        change->is_valid && __atomic_add_fetch(count, (uint32_t)change->step, __ATOMIC_SEQ_CST) == (change->step > 0);
    if (change->is_valid && change->event)
        __atomic_add_fetch(&event_pauses, (uint32_t)change->step, __ATOMIC_SEQ_CST);
    if (change->turns && !change->event)
        sampling_note_pause(change->step > 0);
    threads_leave_plain();
}

static void change(const spur_event *event, int step) {
    struct pause_change made = {.event = event, .step = step};
    if (session_state() == SESSION_OFF || !session_visit(count_change, &made))
        return;
    struct recorder_thread *thread = thread_get();
    if (thread && !made.is_valid)
        record_now(thread, SLOT_MISUSE, made.is_known ? MISUSE_RESUME_WITHOUT_PAUSE : MISUSE_BAD_HANDLE);
    else if (thread && !event)
        pauses_hold_all(thread);
    else if (event && made.turns)
        record_setting(*event, KNOWN_ACTIVE, step < 0);
}

void spur_event_pause(spur_event event) {
    change(&event, 1);
}

void spur_event_resume(spur_event event) {
    change(&event, -1);
}

void spur_pause(void) {
    change(NULL, 1);
}

void spur_resume(void) {
    change(NULL, -1);
}
