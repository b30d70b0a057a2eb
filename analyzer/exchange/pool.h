/* Memory for blocks of one size, cut from huge pages. With small pages, the faults of touching fresh blocks take a
 * fifth of an analysis. Any thread may take and give. */
#pragma once

#include <pthread.h>

#include "formats/base/vector.h"

enum { POOL_BLOCK_BYTES = 16384 };

struct pool {
    pthread_mutex_t lock;
    VECTOR(void *) slabs, free_blocks;
};

void *pool_take(struct pool *pool);
void pool_give(struct pool *pool, void *block);

/* Releases all blocks. */
void pool_free(struct pool *pool);
