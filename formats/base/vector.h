/* A growing array. All zeroes is an empty vector; `free(vector.items)` releases it. Growth moves the items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define VECTOR(type)                                                                                                   \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                                  \
        size_t count, capacity;                                                                                        \
    }

/* Makes room for `more` items. False when memory ran out; the vector is then unchanged. */
#define VECTOR_RESERVE(vector, more)                                                                                   \
    ((vector)->capacity - (vector)->count >= (more) ||                                                                 \
     vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (more),                                      \
                 sizeof(__typeof__(*(vector)->items))))

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_bytes);

/* qsort, which may be given the NULL of an empty vector. */
void sort_items(void *items, size_t count, size_t item_bytes, int (*compare)(const void *, const void *));

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
