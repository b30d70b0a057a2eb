/* Allocation for offline code, which has nothing better to do without memory than to give up. The `spur` program then
 * says so and exits with status 2. A library does its work as an attempt, which ends instead. The recorder must do
 * neither, and Bazel's visibility keeps this module from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"

/* The first text is a constant. */
__attribute__((noreturn, cold)) void give_up(const char *shortage, const char *advice);
__attribute__((noreturn, cold)) void out_of_memory(void);
__attribute__((noreturn, cold)) void out_of_descriptors(void);

/* Work on any number of threads that is given up as a whole. A thread that gives up jumps out of all that it was doing,
 * and cleans nothing up. workers_run waits for its other tasks and gives up in turn, so a task never waits for another
 * but by pthread_mutex_lock. analyzer/api/resources.c gives back what was taken. All zeroes is a new attempt. */
struct attempt {
    const char *shortage; /* "out of memory" or the like, once a thread has given up */
};

/* False if this thread gave up. With NULL for the attempt, giving up exits. */
bool attempt_run(struct attempt *attempt, void (*work)(void *), void *argument);

/* The one that this thread works for, or NULL. */
struct attempt *current_attempt(void);

/* Gives up if another thread of the attempt has. It may be NULL. */
void attempt_check(const struct attempt *attempt);

static inline void must_succeed(bool allocated) {
    if (!allocated)
        out_of_memory();
}

static inline void *must(void *allocated) {
    must_succeed(allocated != NULL);
    return allocated;
}

/* Zeroed memory, never NULL, even for no items. */
__attribute__((returns_nonnull, malloc)) void *must_allocate(size_t count, size_t item_bytes);
__attribute__((returns_nonnull)) char *must_copy(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *must_format(const char *format, ...);

/* Lengthens a text that the caller frees. It starts as NULL. */
__attribute__((format(printf, 2, 3))) void must_append(char **text, const char *format, ...);

/* Appends an item to a VECTOR and gives its address. The item's content is undefined. */
#define MUST_ADD(vector) (must_succeed(VECTOR_RESERVE(vector, 1)), &(vector)->items[(vector)->count++])

/* The index of the VECTOR's item that a map has under that key. If there is none, the last argument is appended. */
#define MUST_FIND_OR_ADD(map, key, vector, ...)                                                                        \
    __extension__({                                                                                                    \
        uint32_t found_index = map_get(map, key);                                                                      \
        if (found_index >= (vector)->count) {                                                                          \
            must_succeed(map_put(map, key, found_index = (uint32_t)(vector)->count));                                  \
            *MUST_ADD(vector) = __VA_ARGS__;                                                                           \
        }                                                                                                              \
        found_index;                                                                                                   \
    })
