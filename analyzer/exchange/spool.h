/* Where streams keep their blocks: in memory up to a budget that all share, and in a temporary file beyond it.
 *
 * A failure of the file does not interrupt anyone: it is kept here, reads then give zeroes, and each phase asks
 * spool_is_sound at its end. Any thread may call these. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "analyzer/exchange/pool.h"
#include "formats/base/error.h"
#include "formats/base/vector.h"

struct spool {
    size_t budget_bytes;
    size_t window_bytes; /* a reader takes so much of a block that is not in memory */
    /* Of blocks from malloc, and from the pool. Neither can use what the other has freed, so their peaks count. */
    size_t used_bytes[2], peak_bytes[2];
    struct pool pool;
    pthread_mutex_t lock;
    int descriptor;
    uint64_t file_bytes;
    VECTOR(uint64_t) free_places; /* in the file, for blocks from the pool */
    bool forgets; /* blocks that fill up meanwhile are thrown away, and their streams must never be read */
    bool failed;
    struct error error;
};

void spool_init(struct spool *spool, size_t budget_bytes);

/* Narrows the window, so that so many readers at once take at most those bytes. */
void spool_expect_readers(struct spool *spool, size_t count, size_t bytes);

bool spool_is_sound(struct spool *spool, struct error *error);
void spool_fail(struct spool *spool, const struct error *error);
void spool_free(struct spool *spool);

/* False if the block has to go to the file. */
bool spool_admit(struct spool *spool, bool is_pooled, size_t bytes);
void spool_dismiss(struct spool *spool, bool is_pooled, size_t bytes);

/* Gives the block's place in the file. That of a block from the pool can be vacated. */
uint64_t spool_spill(struct spool *spool, bool is_pooled, const void *bytes, size_t size);
void spool_vacate(struct spool *spool, uint64_t offset);

void spool_write(struct spool *spool, uint64_t offset, const void *bytes, size_t size);
void spool_read(struct spool *spool, uint64_t offset, void *bytes, size_t size);
