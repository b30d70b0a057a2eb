/* A priority queue. The item with the smallest key, and among those the smallest `whole`, is `items[0]`.
 * All zeroes is empty; free `items` to release it. */
#pragma once

#include <stdint.h>

#include "formats/base/vector.h"

struct heap_item {
    uint64_t key;
    union {
        uint64_t whole;
        double real;
    };
};

struct heap {
    struct heap_item *items;
    size_t count, capacity;
};

void heap_push(struct heap *heap, struct heap_item item);

/* These need an item in the heap. */
void heap_replace_first(struct heap *heap, struct heap_item item);
struct heap_item heap_pop(struct heap *heap);
