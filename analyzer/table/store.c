/* The budget, a pool of whole blocks, and the file. */
#include "analyzer/table/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/map.h"
#include "formats/base/must.h"
#include "formats/base/ticks.h"

enum { SLAB_BYTES = 2 << 20, EXTENT_BLOCKS = 16, SMALLEST_EXTENT_BYTES = 1 << 16 };

_Static_assert(EXTENT_BLOCKS *LARGEST_BLOCK_BYTES / WORD_BYTES <= 1 << 16, "a block's offset has 16 bits");

void store_init(struct store *store, size_t memory_bytes, size_t reader_count) {
    *store = (struct store){.budget_bytes = memory_bytes / 2,
                            .block_bytes = LARGEST_BLOCK_BYTES,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .descriptor = -1,
                            .first_free_extent = NONE};
    memset(store->open_extents, 0xFF, sizeof store->open_extents);
    while (store->block_bytes > SMALLEST_BLOCK_BYTES && store->block_bytes * reader_count > memory_bytes / 4)
        store->block_bytes /= 2;
    store->extent_bytes = later(EXTENT_BLOCKS * store->block_bytes, SMALLEST_EXTENT_BYTES);
}

bool store_is_sound(struct store *store, struct error *error) {
    if (!__atomic_load_n(&store->failed, __ATOMIC_ACQUIRE))
        return true;
    *error = store->error;
    return false;
}

void store_free(struct store *store) {
    for (void *slab = store->slabs, *next; slab; slab = next) {
        next = *(void **)slab;
        free(slab);
    }
    for (size_t i = 0; i < store->extents.count; i++)
        free(store->extents.items[i].unwritten);
    free(store->extents.items);
    if (store->descriptor >= 0)
        close(store->descriptor);
}

/* Whole blocks are cut from huge pages. With small ones, the faults of touching them take a fifth of an analysis. The
 * fault of a huge one takes long too, so no lock is held meanwhile. Gives one block, and frees the others. */
static uint8_t *add_slab(struct store *store) {
    uint8_t *slab = must(aligned_alloc(SLAB_BYTES, SLAB_BYTES));
    uint8_t *last = slab + SLAB_BYTES - store->block_bytes;
    madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
    for (uint8_t *block = slab + 2 * store->block_bytes; block < last; block += store->block_bytes)
        *(void **)block = block + store->block_bytes;
    pthread_mutex_lock(&store->lock);
    *(void **)slab = store->slabs;
    store->slabs = slab;
    *(void **)last = store->free_blocks;
    store->free_blocks = slab + 2 * store->block_bytes;
    pthread_mutex_unlock(&store->lock);
    return slab + store->block_bytes;
}

uint8_t *store_allocate(struct store *store, size_t bytes) {
    if (bytes < store->block_bytes)
        return must(malloc(bytes));
    pthread_mutex_lock(&store->lock);
    uint8_t *memory = store->free_blocks;
    if (memory)
        store->free_blocks = *(void **)memory;
    pthread_mutex_unlock(&store->lock);
    return memory ? memory : add_slab(store);
}

void store_release(struct store *store, uint8_t *memory, size_t bytes) {
    if (bytes < store->block_bytes || !memory) {
        free(memory);
        return;
    }
    pthread_mutex_lock(&store->lock);
    *(void **)memory = store->free_blocks;
    store->free_blocks = memory;
    pthread_mutex_unlock(&store->lock);
}

/* With the lock. */
static void note_failure(struct store *store) {
    if (!store->failed) {
        error_set_system(&store->error, "cannot use a temporary file in %s", temporary_folder());
        error_advise(&store->error, "Set TMPDIR to a folder with room, or raise --memory");
    }
    __atomic_store_n(&store->failed, true, __ATOMIC_RELEASE);
}

/* It has no name from the start, so nothing is left behind however spur ends. */
static void open_file(struct store *store) {
    char path[PATH_MAX];
    if (join_path(path, temporary_folder(), "spur-XXXXXX") && (store->descriptor = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    else
        note_failure(store);
}

static void leave_extent(struct store *store, uint32_t index) {
    if (--store->extents.items[index].block_count > 0)
        return;
    store->extents.items[index].next_free = store->first_free_extent;
    store->first_free_extent = index;
}

/* It counts as one of its own blocks until it is written. NONE if memory has run out. */
static uint32_t open_extent(struct store *store) {
    uint8_t *bytes = VECTOR_RESERVE(&store->extents, 1) ? malloc(store->extent_bytes) : NULL;
    uint32_t index = store->first_free_extent;
    if (!bytes)
        return NONE;
    if (store->descriptor < 0 && !store->failed)
        open_file(store);
    if (index == NONE)
        index = (uint32_t)store->extents.count++;
    else
        store->first_free_extent = store->extents.items[index].next_free;
    store->extents.items[index] = (struct extent){bytes, .block_count = 1};
    return index;
}

/* It is called with the lock, and gives that up meanwhile. What cannot be written stays in memory. */
static void write_extent(struct store *store, uint32_t index) {
    struct extent extent = store->extents.items[index];
    pthread_mutex_unlock(&store->lock);
    bool is_written = write_at(store->descriptor, extent.unwritten, extent.used_bytes, index * store->extent_bytes);
    pthread_mutex_lock(&store->lock);
    if (!is_written) {
        note_failure(store);
        return;
    }
    store->extents.items[index].unwritten = NULL;
    free(extent.unwritten);
    leave_extent(store, index);
}

/* The file is a row of extents. Each is filled in memory, written at once, and used again when all its blocks are
 * dropped. */
struct block store_put_packed(struct store *store, const uint8_t *packed, size_t size, size_t row_bytes) {
    uint32_t *open = &store->open_extents[row_bytes / WORD_BYTES];
    uint32_t full = NONE;
    pthread_mutex_lock(&store->lock);
    if (*open == NONE || store->extents.items[*open].used_bytes + size > store->extent_bytes) {
        full = *open;
        *open = open_extent(store);
    }
    struct block block = {.extent = *open, .packed_words = (uint16_t)(size / WORD_BYTES)};
    if (block.extent != NONE) {
        struct extent *extent = &store->extents.items[block.extent];
        block.offset = (uint16_t)(extent->used_bytes / WORD_BYTES);
        memcpy(extent->unwritten + extent->used_bytes, packed, size);
        extent->used_bytes += size;
        extent->block_count++;
    }
    if (full != NONE)
        write_extent(store, full);
    pthread_mutex_unlock(&store->lock);
    must_succeed(block.extent != NONE);
    return block;
}

static bool admit(struct store *store, size_t bytes) {
    bool is_whole = bytes == store->block_bytes;
    pthread_mutex_lock(&store->lock);
    size_t used = store->used_bytes[is_whole] + bytes;
    bool fits = used + store->peak_bytes[!is_whole] <= store->budget_bytes;
    if (fits)
        store->used_bytes[is_whole] = used;
    if (fits && used > store->peak_bytes[is_whole])
        store->peak_bytes[is_whole] = used;
    pthread_mutex_unlock(&store->lock);
    return fits;
}

struct block store_put(struct store *store, uint8_t *memory, size_t bytes, size_t row_bytes, size_t row_count) {
    uint8_t packed[MOST_PACKED_BYTES];
    if (admit(store, bytes))
        return (struct block){.memory = memory};
    struct block block = store_put_packed(store, packed, pack_rows(memory, row_bytes, row_count, packed), row_bytes);
    store_release(store, memory, bytes);
    return block;
}

size_t store_read_packed(struct store *store, struct block block, uint8_t *packed) {
    size_t size = (size_t)block.packed_words * WORD_BYTES;
    size_t offset = (size_t)block.offset * WORD_BYTES;
    pthread_mutex_lock(&store->lock);
    const uint8_t *unwritten = store->extents.items[block.extent].unwritten;
    if (unwritten)
        memcpy(packed, unwritten + offset, size);
    pthread_mutex_unlock(&store->lock);
    if (!unwritten && !read_exactly(store->descriptor, packed, size, block.extent * store->extent_bytes + offset))
        give_up("cannot read back a temporary file", "Set TMPDIR to a folder on a sound disk, or raise --memory");
    return size;
}

void store_read(struct store *store, struct block block, uint8_t *rows, size_t row_bytes, size_t row_count) {
    uint8_t packed[MOST_PACKED_BYTES];
    store_read_packed(store, block, packed);
    unpack_rows(packed, rows, row_bytes, row_count);
}

void store_drop(struct store *store, struct block block, size_t bytes) {
    pthread_mutex_lock(&store->lock);
    if (block.memory)
        store->used_bytes[bytes == store->block_bytes] -= bytes;
    else
        leave_extent(store, block.extent);
    pthread_mutex_unlock(&store->lock);
    store_release(store, block.memory, bytes);
}
