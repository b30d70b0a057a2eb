/* Allocation for the `spur` program, which has nothing better to do without memory than to say so and exit with
 * status 2. The recorder must never exit, and Bazel's visibility keeps this module from it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "formats/base/vector.h"

__attribute__((noreturn, cold)) void out_of_memory(void);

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

/* Appends an item to a VECTOR and gives its address. The item's content is undefined. */
#define MUST_ADD(vector) (must_succeed(VECTOR_RESERVE(vector, 1)), &(vector)->items[(vector)->count++])
