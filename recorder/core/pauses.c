/* Counts of pauses that any thread reads without a lock, and each thread's instances that were left out. */
#include "recorder/core/pauses.h"

#include <spur/spur.h>
#include <stdlib.h>

#include "formats/base/vector.h"
#include "formats/model/record.h"
#include "recorder/core/counters.h"
#include "recorder/core/definitions.h"
#include "recorder/core/meters.h"
#include "recorder/core/sampling.h"

enum { PAGE_EVENTS = 4096 };

struct open_instance {
    uint32_t event;
    bool is_skipped;
};

struct thread_pauses {
    bool is_in_pause;
    VECTOR(struct open_instance) open; /* from the oldest that was left out on */
    struct recorder_thread stand_in;
};

/* These change only under the session's lock. */
static uint32_t all_pauses, event_pauses, pause_region;
static uint32_t *pauses_by_event[SLOT_NO_REFERENCE / PAGE_EVENTS + 1];

static uint32_t load(const uint32_t *count) {
    return __atomic_load_n(count, __ATOMIC_SEQ_CST);
}

static void stop_for_lack_of_memory(void) {
    spur_internal_host()->stop("out of memory");
}

/* Runs in a visit, so that errno is kept and the memory is not taken for the program's. */
static void *allocate(size_t size) {
    struct visit visit;
    if (!visit_begin(&visit))
        return NULL;
    void *memory = calloc(1, size);
    visit_end(&visit);
    if (!memory)
        stop_for_lack_of_memory();
    return memory;
}

static struct thread_pauses *pauses_of(struct recorder_thread *thread) {
    return thread->pauses ? thread->pauses : (thread->pauses = allocate(sizeof *thread->pauses));
}

bool pauses_hold_all(struct recorder_thread *thread) {
    bool is_paused = load(&all_pauses) > 0;
    if (is_paused != (thread->pauses && thread->pauses->is_in_pause) && pauses_of(thread)) {
        thread->pauses->is_in_pause = is_paused;
        meters_read(thread);
        record_now(thread, is_paused ? SLOT_ENTER : SLOT_LEAVE, load(&pause_region));
    }
    return is_paused;
}

static bool is_paused(uint32_t event) {
    const uint32_t *page =
        event < SLOT_NO_REFERENCE ? __atomic_load_n(&pauses_by_event[event / PAGE_EVENTS], __ATOMIC_ACQUIRE) : NULL;
    return page && load(&page[event % PAGE_EVENTS]) > 0;
}

static bool add_instance(struct thread_pauses *own, struct open_instance instance) {
    struct visit visit;
    if (own->open.count == own->open.capacity && visit_begin(&visit)) {
        (void)VECTOR_RESERVE(&own->open, 1);
        visit_end(&visit);
    }
    if (own->open.count == own->open.capacity)
        return false;
    own->open.items[own->open.count++] = instance;
    return true;
}

static bool take_instance(struct thread_pauses *own, uint32_t event) {
    size_t at = own ? own->open.count : 0;
    while (at > 0 && own->open.items[at - 1].event != event)
        at--;
    if (at == 0)
        return false;
    bool is_skipped = own->open.items[at - 1].is_skipped;
    for (; at < own->open.count; at++)
        own->open.items[at - 1] = own->open.items[at];
    own->open.count--;
    return is_skipped;
}

bool pauses_skip(struct recorder_thread *thread, bool is_begin, uint32_t event) {
    bool holds_all = pauses_hold_all(thread);
    if (!is_begin)
        return take_instance(thread->pauses, event);
    bool is_skipped = holds_all || is_paused(event);
    if (!is_skipped && !(thread->pauses && thread->pauses->open.count > 0))
        return false;
    return pauses_of(thread) && add_instance(thread->pauses, (struct open_instance){event, is_skipped}) && is_skipped;
}

bool pauses_are_over(const struct recorder_thread *thread) {
    return load(&all_pauses) == 0 && load(&event_pauses) == 0 &&
           !(thread->pauses && (thread->pauses->is_in_pause || thread->pauses->open.count > 0));
}

static bool discard(struct recorder_thread *stand_in) {
    stand_in->ring->state.used = 0;
    return true;
}

struct recorder_thread *pauses_mpi_thread(struct recorder_thread *thread) {
    /* A call that MPI makes inside another belongs with that one. */
    if (thread->pauses && thread->pauses->stand_in.in_mpi)
        return &thread->pauses->stand_in;
    if (thread->in_mpi || !pauses_hold_all(thread))
        return thread;
    struct recorder_thread *stand_in = thread->pauses ? &thread->pauses->stand_in : NULL;
    if (stand_in && !stand_in->ring)
        *stand_in = (struct recorder_thread){
            .ring = allocate(sizeof(struct ring)), .flush = discard, .use_counter = thread->use_counter};
    return stand_in && stand_in->ring ? stand_in : NULL;
}

void pauses_reset(struct recorder_thread *thread) {
    if (thread->pauses) {
        thread->pauses->is_in_pause = thread->pauses->stand_in.in_mpi = false;
        thread->pauses->open.count = 0;
    }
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

/* `event` is NULL for all recording. */
static void change(const spur_event *event, int step) {
    struct visit visit;
    if (session_state() == SESSION_OFF || !session_enter(&visit))
        return;
    uint32_t *count = event ? count_of(*event) : &all_pauses;
    bool is_valid = count && (step > 0 || *count > 0);
    if (!event && !pause_region)
        __atomic_store_n(&pause_region, region_define(PAUSE_NAME, REGION_EVENT, ROLE_FUNCTION), __ATOMIC_SEQ_CST);
    bool turns = is_valid && __atomic_add_fetch(count, (uint32_t)step, __ATOMIC_SEQ_CST) == (step > 0);
    if (is_valid && event)
        __atomic_add_fetch(&event_pauses, (uint32_t)step, __ATOMIC_SEQ_CST);
    if (turns && !event)
        sampling_note_pause(step > 0);
    threads_leave_plain();
    session_leave(&visit);

    struct recorder_thread *thread = thread_get();
    if (thread && !is_valid)
        record_now(thread, SLOT_MISUSE, count ? MISUSE_RESUME_WITHOUT_PAUSE : MISUSE_BAD_HANDLE);
    else if (thread && !event)
        pauses_hold_all(thread);
    else if (event && turns)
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
