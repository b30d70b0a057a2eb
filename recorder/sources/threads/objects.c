/* A table of sets, in pages that a fork wipes. Only a change of address takes its set's lock. */
#include "recorder/sources/threads/objects.h"

#include <sched.h>

#include "recorder/heap/heap.h"

enum { SET_BITS = 11, WAYS = 8, LOCK_ATTEMPTS = 1000 };

struct table {
    struct object sets[1 << SET_BITS][WAYS];
    struct set_state {
        bool is_locked;
        uint8_t next_way;
    } states[1 << SET_BITS];
};

uint32_t object_watchers[1 << WATCH_BITS];

static struct table *the_table;

uint32_t object_new_id(void) {
    static uint32_t last_id;
    uint32_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    return id ? id : object_new_id();
}

static size_t set_of(const void *address) {
    return (uintptr_t)address * 0xD6E8FEB86659FD93U >> (64 - SET_BITS);
}

/* Either the thread that pins it sees that its address has gone, or the one that takes it away sees the pin. */
struct object *object_find(const void *address) {
    struct table *table = __atomic_load_n(&the_table, __ATOMIC_ACQUIRE);
    for (int way = 0; table && way < WAYS; way++) {
        struct object *object = &table->sets[set_of(address)][way];
        if (__atomic_load_n(&object->address, __ATOMIC_RELAXED) != (uintptr_t)address)
            continue;
        __atomic_add_fetch(&object->pins, 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&object->address, __ATOMIC_SEQ_CST) == (uintptr_t)address)
            return object;
        object_unpin(object);
    }
    return NULL;
}

static bool take_over(struct object *object, const void *address) {
    if (__atomic_load_n(&object->pins, __ATOMIC_RELAXED) > 0)
        return false;
    uintptr_t before = __atomic_exchange_n(&object->address, 0, __ATOMIC_SEQ_CST);
    uint32_t pins = 0;
    bool is_free = __atomic_compare_exchange_n(&object->pins, &pins, 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (is_free) {
        object->id = object_new_id();
        object->waiters = object->taker = object->order = object->giver = object->size = 0;
        object->given = object->since_ticks = object->taken_ticks = 0;
        object->thread_id = 0;
        object->mutex = NULL;
    }
    __atomic_store_n(&object->address, is_free ? (uintptr_t)address : before, __ATOMIC_RELEASE);
    return is_free;
}

static struct table *make_table(void) {
    struct table *table = __atomic_load_n(&the_table, __ATOMIC_ACQUIRE);
    struct table *made = table ? NULL : heap_pages_wiped_by_fork(sizeof *table);
    return made && __atomic_compare_exchange_n(&the_table, &table, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
               ? made
               : table;
}

/* The lock's holder may be the very thread that a signal handler has interrupted. */
struct object *object_get(const void *address) {
    struct object *object = object_find(address);
    struct table *table = object ? NULL : make_table();
    if (!table)
        return object;
    struct set_state *state = &table->states[set_of(address)];
    for (int attempt = 0; __atomic_exchange_n(&state->is_locked, true, __ATOMIC_ACQUIRE); sched_yield())
        if (++attempt == LOCK_ATTEMPTS)
            return NULL;
    object = object_find(address);
    for (int tried = 0; !object && tried < WAYS; tried++) {
        struct object *oldest = &table->sets[set_of(address)][state->next_way++ % WAYS];
        object = take_over(oldest, address) ? oldest : NULL;
    }
    __atomic_store_n(&state->is_locked, false, __ATOMIC_RELEASE);
    return object;
}
