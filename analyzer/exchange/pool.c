/* Slabs, and a stack of their free blocks. */
#include "analyzer/exchange/pool.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "formats/base/must.h"

enum { SLAB_BYTES = 2 << 20 };

void *pool_take(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    if (pool->free_blocks.count == 0) {
        char *slab = must(aligned_alloc(SLAB_BYTES, SLAB_BYTES));
        madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
        *MUST_ADD(&pool->slabs) = slab;
        for (size_t block = SLAB_BYTES / POOL_BLOCK_BYTES; block-- > 0;)
            *MUST_ADD(&pool->free_blocks) = slab + block * POOL_BLOCK_BYTES;
    }
    void *block = pool->free_blocks.items[--pool->free_blocks.count];
    pthread_mutex_unlock(&pool->lock);
    return block;
}

void pool_give(struct pool *pool, void *block) {
    pthread_mutex_lock(&pool->lock);
    *MUST_ADD(&pool->free_blocks) = block;
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(struct pool *pool) {
    for (size_t i = 0; i < pool->slabs.count; i++)
        free(pool->slabs.items[i]);
    free(pool->slabs.items);
    free(pool->free_blocks.items);
}
