/* A binary heap. */
#include "formats/base/heap.h"

#include "formats/base/must.h"

void heap_push(struct heap *heap, struct heap_item item) {
    must_succeed(VECTOR_RESERVE(heap, 1));
    size_t at = heap->count++;
    for (; at > 0 && item.key < heap->items[(at - 1) / 2].key; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void heap_replace_first(struct heap *heap, struct heap_item item) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].key < heap->items[child].key;
        if (item.key <= heap->items[child].key)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = item;
}

struct heap_item heap_pop(struct heap *heap) {
    struct heap_item first = heap->items[0];
    heap->count--;
    heap_replace_first(heap, heap->items[heap->count]);
    return first;
}
