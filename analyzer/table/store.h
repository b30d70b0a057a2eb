/* Where streams keep their blocks: in memory up to a budget that all share, and packed in a temporary file beyond it.
 * Any thread may call these. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "analyzer/table/packing.h"
#include "formats/base/error.h"
#include "formats/base/vector.h"

enum { SMALLEST_BLOCK_BYTES = 512 };

/* Some rows of a stream. */
struct block {
    uint8_t *memory; /* NULL if it is in the file */
    uint32_t extent;
    uint16_t offset, packed_words;
};

struct extent {
    uint8_t *unwritten; /* NULL once it is in the file */
    uint32_t used_bytes, block_count, next_free;
};

struct store {
    size_t budget_bytes, block_bytes, extent_bytes;
    bool failed; /* an extent could not be written. It stays in memory, and the tasks stop as soon as they can */
    struct error error;

    pthread_mutex_t lock;
    /* Of smaller blocks from malloc, and of whole ones. Neither can use what the other has freed, so peaks count. */
    size_t used_bytes[2], peak_bytes[2];
    void *slabs, *free_blocks; /* each starts with the address of the next */
    int descriptor;
    VECTOR(struct extent) extents;
    uint32_t first_free_extent;
    uint32_t open_extents[LARGEST_ROW_BYTES / 4 + 1]; /* by the size of a row, since rows of one kind die together */
};

/* Blocks are as large as lets so many readers have one each within a quarter of the memory. Half is for the budget. */
void store_init(struct store *store, size_t memory_bytes, size_t reader_count);
bool store_is_sound(struct store *store, struct error *error);
void store_free(struct store *store);

/* Memory for a block that is being filled or read. */
uint8_t *store_allocate(struct store *store, size_t bytes);
void store_release(struct store *store, uint8_t *memory, size_t bytes);

/* Takes over memory of `bytes` from store_allocate, in which there are so many rows. */
struct block store_put(struct store *store, uint8_t *memory, size_t bytes, size_t row_bytes, size_t row_count);

/* Of a block in the file. If that cannot be read, the thread gives up (must.h). */
void store_read(struct store *store, struct block block, uint8_t *rows, size_t row_bytes, size_t row_count);

/* A block in the file goes to another process's as it is, in a buffer of MOST_PACKED_BYTES. The first gives its size.
 */
size_t store_read_packed(struct store *store, struct block block, uint8_t *packed);
struct block store_put_packed(struct store *store, const uint8_t *packed, size_t size, size_t row_bytes);

void store_drop(struct store *store, struct block block, size_t bytes);
