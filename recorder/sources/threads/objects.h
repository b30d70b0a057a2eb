/* What threads share about the locks, condition variables, semaphores, barriers and threads that any of them waits
 * for. An object is known by its address, and is forgotten once it is not pinned and its room is needed. All of it is
 * safe from any thread. */
#pragma once

#include "recorder/sources/threads/barrier.h"

struct object {
    _Alignas(64) uintptr_t address;
    uint32_t id; /* no other object of the process has had it */
    uint32_t pins;
    uint32_t waiters;
    uint32_t order;
    uint32_t giver;       /* the system id of the thread that has last released, signalled or ended */
    uint64_t given;       /* twice the time of that, plus 1 if its record is written */
    uint64_t since_ticks; /* the waiters have waited for one holder or signal since then */
    uint64_t taken_ticks; /* of a lock of OpenMP, by the `taker` */
    uint32_t taker;
    uint32_t thread_id;
    const void *mutex; /* of a condition variable's last waiter */
    uint32_t size;     /* of a barrier */
    struct barrier barrier;
};

enum { WATCH_BITS = 12 };

/* How many waiters and recorded holders the objects have whose addresses fall together here. */
extern uint32_t object_watchers[1 << WATCH_BITS] __attribute__((visibility("hidden")));

static inline uint32_t *watchers_of(const void *address) {
    return &object_watchers[(uintptr_t)address * 0x9E3779B97F4A7C15U >> (64 - WATCH_BITS)];
}

/* All that a free lock costs. If it is false, no record is due. */
static inline bool may_be_watched(const void *address) {
    return __builtin_expect(__atomic_load_n(watchers_of(address), __ATOMIC_RELAXED) != 0, 0);
}

/* Both give it pinned, or NULL. The second makes it if need be, and fails only if there is no room. */
struct object *object_find(const void *address);
struct object *object_get(const void *address);

static inline void object_unpin(struct object *object) {
    __atomic_sub_fetch(&object->pins, 1, __ATOMIC_RELEASE);
}

uint32_t object_new_id(void);
