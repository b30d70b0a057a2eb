/* Blocks have sizes that are powers of two, and a list for each size holds the free ones. A fork wipes the lists and
 * their lock, so a child starts afresh, whatever other threads were doing. */
#include "recorder/heap/heap.h"

#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { LEAST_ORDER = 5, MOST_ORDER = 22, CHUNK_BYTES = 1 << 16, LOCK_ATTEMPTS = 100 };

struct header {
    size_t bytes; /* with this */
    struct header *next_free;
};

struct heap {
    bool is_locked;
    char *unused, *unused_end;
    struct header *free_blocks[MOST_ORDER + 1];
};

static void *map_pages(size_t size) {
    int saved_errno = errno;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return pages == MAP_FAILED ? NULL : pages;
}

void *heap_pages_wiped_by_fork(size_t size) {
    int saved_errno = errno;
    void *pages = map_pages(size);
    if (pages)
        madvise(pages, size, MADV_WIPEONFORK);
    errno = saved_errno;
    return pages;
}

/* NULL if the lock does not come free: its holder may be the very thread that a signal handler has interrupted. */
static struct heap *lock_heap(void) {
    static struct heap *the_heap;
    struct heap *heap = __atomic_load_n(&the_heap, __ATOMIC_ACQUIRE);
    struct heap *made = heap ? NULL : heap_pages_wiped_by_fork(sizeof *heap);
    if (made && __atomic_compare_exchange_n(&the_heap, &heap, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        heap = made;
    for (int attempt = 0; heap && attempt < LOCK_ATTEMPTS; attempt++) {
        if (!__atomic_exchange_n(&heap->is_locked, true, __ATOMIC_ACQUIRE))
            return heap;
        sched_yield();
    }
    return NULL;
}

static void unlock_heap(struct heap *heap) {
    __atomic_store_n(&heap->is_locked, false, __ATOMIC_RELEASE);
}

static int order_of(size_t bytes) {
    return bytes <= 1 << LEAST_ORDER ? LEAST_ORDER : 64 - __builtin_clzll(bytes - 1);
}

/* NULL if the block needs pages of its own. */
static struct header *take_block(struct heap *heap, int order) {
    size_t bytes = (size_t)1 << order;
    struct header *header = heap->free_blocks[order];
    if (header) {
        heap->free_blocks[order] = header->next_free;
        return header;
    }
    if (bytes > CHUNK_BYTES / 4)
        return NULL;
    if ((size_t)(heap->unused_end - heap->unused) < bytes) {
        char *chunk = map_pages(CHUNK_BYTES);
        if (!chunk)
            return NULL;
        heap->unused = chunk;
        heap->unused_end = chunk + CHUNK_BYTES;
    }
    heap->unused += bytes;
    return (struct header *)(heap->unused - bytes);
}

void *heap_allocate(size_t size) {
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    int order = order_of(size + sizeof(struct header));
    size_t bytes = order <= MOST_ORDER ? (size_t)1 << order : size + sizeof(struct header);
    struct heap *heap = order <= MOST_ORDER ? lock_heap() : NULL;
    struct header *header = heap ? take_block(heap, order) : NULL;
    if (heap)
        unlock_heap(heap);
    if (!header && !(header = map_pages(bytes)))
        return NULL;
    header->bytes = bytes;
    return header + 1;
}

void heap_free(void *block) {
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    int order = order_of(header->bytes);
    if (order > MOST_ORDER) {
        munmap(header, header->bytes);
        return;
    }
    struct heap *heap = lock_heap();
    if (heap) {
        header->next_free = heap->free_blocks[order];
        heap->free_blocks[order] = header;
        unlock_heap(heap);
    }
}

void *heap_resize(void *block, size_t size) {
    size_t held = block ? ((struct header *)block - 1)->bytes - sizeof(struct header) : 0;
    if (block && size <= held)
        return block;
    void *larger = heap_allocate(size);
    if (larger && block) {
        memcpy(larger, block, held);
        heap_free(block);
    }
    return larger;
}
