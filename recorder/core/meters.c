/* Memory, and one meter from outside the core. */
#include "recorder/core/meters.h"

#include "recorder/core/memory.h"
#include "recorder/core/threads.h"

static void (*other_meter)(struct recorder_thread *thread);

bool meters_are_on(void) {
    return memory_is_watched() || __atomic_load_n(&other_meter, __ATOMIC_SEQ_CST);
}

void meters_read(struct recorder_thread *thread) {
    void (*meter)(struct recorder_thread * thread) = __atomic_load_n(&other_meter, __ATOMIC_ACQUIRE);
    memory_sample(thread);
    if (meter && thread == current_thread)
        meter(thread);
}

void meters_add(void (*meter)(struct recorder_thread *thread)) {
    __atomic_store_n(&other_meter, meter, __ATOMIC_SEQ_CST);
    threads_leave_plain();
}
