/* The growth of vectors. */
#include "formats/base/vector.h"

#include <stdlib.h>
#include <string.h>

bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_bytes) {
    size_t grown = *capacity * 2 > wanted ? *capacity * 2 : wanted;
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_bytes);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

void sort_items(void *items, size_t count, size_t item_bytes, int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, item_bytes, compare);
}
