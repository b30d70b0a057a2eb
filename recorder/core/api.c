/* The functions that libspur exports. */
#include <float.h>
#include <spur/spur.h>

#include "formats/model/record.h"
#include "recorder/core/clock_offsets.h"
#include "recorder/core/lifetime.h"
#include "recorder/core/threads.h"

static uint32_t region(const char *name, enum region_kind kind, enum region_role role) {
    struct visit visit;
    if (!session_enter(&visit))
        return 0;
    uint32_t id = session_region(name, kind, role);
    session_leave(&visit);
    return id;
}

__attribute__((noinline, cold)) static void record_slowly(unsigned kind, uint32_t reference) {
    struct recorder_thread *thread = thread_get();
    if (thread)
        record_now(thread, kind, reference);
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
    if (__builtin_expect(at >= RING_SLOTS || !thread->use_counter, 0)) {
        record_slowly(kind, reference);
        return;
    }
    ring_put(ring, at, kind | SLOT_TIMED, reference, clock_ticks(true));
    ring_publish(ring, at + 1);
}

spur_event spur_event_register(const char *name) {
    return region(name, REGION_EVENT, ROLE_FUNCTION);
}

void spur_event_begin(spur_event event) {
    record(SLOT_ENTER, event);
}

void spur_event_end(spur_event event) {
    record(SLOT_LEAVE, event);
}

spur_stage spur_stage_register(const char *name) {
    return region(name, REGION_STAGE, ROLE_FUNCTION);
}

void spur_stage_push(spur_stage stage) {
    record(SLOT_PUSH, stage);
}

void spur_stage_pop(void) {
    record(SLOT_POP, 0);
}

void spur_flops(double count) {
    struct recorder_thread *thread = thread_get();
    if (!thread)
        return;
    /* These comparisons raise no floating-point exception for a NaN. The bound keeps sums of squares finite. */
    if (!__builtin_isgreaterequal(count, 0.0) || !__builtin_isless(count, FLT_MAX)) {
        record_now(thread, SLOT_MISUSE, MISUSE_BAD_FLOPS);
        return;
    }
    /* Calls in a row share a slot, so that an inner loop may count as it goes. */
    struct ring *ring = thread->ring;
    uint32_t used = ring->state.used;
    if (used > 0 && ring->slots.tags[used - 1] == SLOT_FLOPS) {
        uint64_t *value = &ring->slots.values[used - 1];
        __atomic_store_n(value, flops_to_slot(flops_from_slot(*value) + count), __ATOMIC_RELAXED);
    } else {
        record_untimed(thread, SLOT_FLOPS, 0, flops_to_slot(count));
    }
}

static bool is_wanted(void) {
    struct visit visit;
    if (session_enter(&visit))
        session_leave(&visit);
    return session.asked;
}

static struct recorder_thread *thread(void) {
    return thread_get();
}

static void define(const struct entry *entry) {
    struct visit visit;
    if (session_enter(&visit)) {
        session_define(entry);
        session_leave(&visit);
    }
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
    static const struct recorder_host host = {
        RECORDER_HOST_VERSION, is_wanted,         thread,       region,         define, stop, guest_say,
        clock_offsets_begin,   clock_offsets_end, process_ends, process_goes_on};
    return &host;
}
