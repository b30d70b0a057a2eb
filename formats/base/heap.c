/* A binary heap. */
#include "formats/base/heap.h"

#include "formats/base/must.h"

static inline bool is_less(struct heap_item a, struct heap_item b) {
    return ((unsigned __int128)a.key << 64 | a.whole) < ((unsigned __int128)b.key << 64 | b.whole);
}

void heap_push(struct heap *heap, struct heap_item item) {
    must_succeed(VECTOR_RESERVE(heap, 1));
    size_t at = heap->count++;
    for (; at > 0 && is_less(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void heap_replace_first(struct heap *heap, struct heap_item item) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && is_less(heap->items[child + 1], heap->items[child]);
        if (!is_less(heap->items[child], item))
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
