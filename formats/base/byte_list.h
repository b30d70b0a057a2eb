/* Bytes that are put together piece by piece, and taken apart again. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/vector.h"

/* All zeroes is empty. */
struct byte_list {
    VECTOR(uint8_t) bytes;
};

static inline void byte_list_add(struct byte_list *list, const void *bytes, size_t size) {
    if (size == 0)
        return;
    must_succeed(VECTOR_RESERVE(&list->bytes, size));
    memcpy(list->bytes.items + list->bytes.count, bytes, size);
    list->bytes.count += size;
}

/* Moves `*at` past so many, and copies them unless `into` is NULL. False if they run past `end`. */
static inline bool bytes_take(const uint8_t **at, const uint8_t *end, void *into, uint64_t size) {
    if (size > (uint64_t)(end - *at))
        return false;
    if (into)
        memcpy(into, *at, size);
    *at += size;
    return true;
}
