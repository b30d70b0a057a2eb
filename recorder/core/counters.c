/* Flops, other counters, and the settings of events. A handle is its counter's id plus 1. */
#include "recorder/core/counters.h"

#include <float.h>
#include <spur/spur.h>

#include "formats/base/map.h"
#include "formats/model/record.h"
#include "recorder/core/definitions.h"
#include "recorder/core/pauses.h"

struct counter_request {
    const char *name, *unit;
    enum counter_mode mode;
    uint32_t id;
};

static void define_counter(void *data) {
    struct counter_request *request = data;
    request->id = counter_define(request->name, request->unit, request->mode);
}

static uint32_t counter_id(const char *name, const char *unit, enum counter_mode mode) {
    struct counter_request request = {name, unit, mode, NONE};
    session_visit(define_counter, &request);
    return request.id;
}

uint32_t known_counter_id(enum known_counter counter) {
    static uint32_t handles[KNOWN_COUNTER_COUNT];
    uint32_t handle = __atomic_load_n(&handles[counter], __ATOMIC_ACQUIRE);
    if (!handle) {
        const struct known_counter_facts *facts = &known_counters[counter];
        handle = counter_id(facts->name, facts->unit, facts->mode) + 1;
        __atomic_store_n(&handles[counter], handle, __ATOMIC_RELEASE);
    }
    return handle - 1;
}

spur_counter spur_counter_register(const char *name, const char *unit) {
    return counter_id(name, unit ? unit : "", COUNTER_TOTAL) + 1;
}

void record_count(struct recorder_thread *thread, uint32_t counter, double amount) {
    record_untimed(thread, SLOT_COUNT, counter, flops_to_slot(amount));
}

/* Counts in a row share a slot for each counter, so that an inner loop may count as it goes. */
static inline void add_count(struct recorder_thread *thread, unsigned kind, uint32_t counter, double amount) {
    enum { MOST_COUNTERS_IN_A_ROW = 8 };
    struct ring *ring = thread->ring;
    uint32_t used = ring->state.used;
    /* A ring that is full for good has no slots to look at. */
    for (uint32_t at = used; at > 0 && used - at < MOST_COUNTERS_IN_A_ROW && used < RING_SLOTS; at--) {
        uint32_t tag = ring->slots.tags[at - 1];
        uint64_t *value = &ring->slots.values[at - 1];
        if (tag == slot_tag(kind, counter)) {
            __atomic_store_n(value, flops_to_slot(flops_from_slot(*value) + amount), __ATOMIC_RELAXED);
            return;
        }
        if ((tag & 0xFF) != SLOT_FLOPS && (tag & 0xFF) != SLOT_COUNT)
            break;
    }
    record_untimed(thread, kind, counter, flops_to_slot(amount));
}

/* The calling thread, if the amount is to be counted. These comparisons raise no floating-point exception for a NaN.
 * The bound keeps sums of squares finite. */
static inline struct recorder_thread *counting_thread(double amount, double least, enum misuse misuse) {
    struct recorder_thread *thread = thread_get();
    if (!thread || (!thread_is_plain(thread) && pauses_hold_all(thread)))
        return NULL;
    if (__builtin_isgreaterequal(amount, least) && __builtin_isless(amount, FLT_MAX))
        return thread;
    record_now(thread, SLOT_MISUSE, misuse);
    return NULL;
}

void spur_flops(double count) {
    struct recorder_thread *thread = counting_thread(count, 0, MISUSE_BAD_FLOPS);
    if (thread)
        add_count(thread, SLOT_FLOPS, 0, count);
}

void spur_count(spur_counter counter, double amount) {
    if (counter == FLOPS_COUNTER_ID + 1) {
        spur_flops(amount);
        return;
    }
    struct recorder_thread *thread = counting_thread(amount, -FLT_MAX, MISUSE_BAD_VALUE);
    if (thread)
        add_count(thread, SLOT_COUNT, counter - 1, amount);
}

static bool count_known(enum known_counter counter, double amount) {
    struct recorder_thread *thread = counting_thread(amount, 0, MISUSE_BAD_VALUE);
    if (thread)
        add_count(thread, SLOT_COUNT, known_counter_id(counter), amount);
    return thread != NULL;
}

void spur_cpu_to_gpu(double bytes) {
    if (count_known(KNOWN_CPU_TO_GPU_BYTES, bytes))
        count_known(KNOWN_CPU_TO_GPU_COUNT, 1);
}

void spur_gpu_to_cpu(double bytes) {
    if (count_known(KNOWN_GPU_TO_CPU_BYTES, bytes))
        count_known(KNOWN_GPU_TO_CPU_COUNT, 1);
}

void spur_gpu_flops(double count) {
    if (count_known(KNOWN_GPU_FLOPS, count))
        spur_flops(count);
}

void spur_gpu_time(double seconds) {
    count_known(KNOWN_GPU_TIME, seconds);
}

void record_setting(uint32_t region, enum known_counter setting, double value) {
    struct recorder_thread *thread = thread_get();
    uint32_t counter = thread ? known_counter_id(setting) : NONE;
    uint32_t at;
    if (!thread)
        return;
    thread_set_writing(thread, true);
    if (ring_reserve(thread, 2, &at)) {
        ring_put(thread->ring, at, SLOT_SETTING | SLOT_TIMED, counter, clock_ticks(thread->use_counter));
        ring_put(thread->ring, at + 1, SLOT_MORE, region, flops_to_slot(value));
        ring_publish(thread->ring, at + 2);
    }
    thread_set_writing(thread, false);
}

/* The handle 0 must not pass for "no region". An error may well be NaN, so any value is taken. */
static void set(uint32_t region, enum known_counter first, int index, double value) {
    struct recorder_thread *thread = thread_get();
    if (index >= 0 && index < SETTINGS_PER_EVENT)
        record_setting(region ? region : SLOT_NO_REFERENCE, first + index, value);
    else if (thread)
        record_now(thread, SLOT_MISUSE, MISUSE_BAD_VALUE);
}

void spur_event_set_dof(spur_event event, int index, double value) {
    set(event, KNOWN_DOF0, index, value);
}

void spur_event_set_error(spur_event event, int index, double value) {
    set(event, KNOWN_ERROR0, index, value);
}

void spur_event_set_visible(spur_event event, int visible) {
    set(event, KNOWN_VISIBLE, 0, visible != 0);
}

void spur_stage_set_visible(spur_stage stage, int visible) {
    set(stage, KNOWN_VISIBLE, 0, visible != 0);
}
