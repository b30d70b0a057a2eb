/* The budget, a pool of whole blocks, the packing of rows, and the file. */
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

enum { SLAB_BYTES = 2 << 20, EXTENT_WORDS = 1 << 16, WORD_BYTES = 4 };

/* A column has a width and its first word, and the last one is read and written as a whole word. */
enum { MOST_PACKED_BYTES = LARGEST_BLOCK_BYTES + LARGEST_ROW_BYTES + 2 * WORD_BYTES };

void store_init(struct store *store, size_t memory_bytes, size_t reader_count) {
    *store = (struct store){.budget_bytes = memory_bytes / 2,
                            .block_bytes = LARGEST_BLOCK_BYTES,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .descriptor = -1,
                            .first_free_extent = NONE};
    memset(store->open_extents, 0xFF, sizeof store->open_extents);
    while (store->block_bytes > SMALLEST_BLOCK_BYTES && store->block_bytes * reader_count > memory_bytes / 4)
        store->block_bytes /= 2;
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
    free(store->extents.items);
    if (store->descriptor >= 0)
        close(store->descriptor);
}

/* Whole blocks are cut from huge pages. With small ones, the faults of touching them take a fifth of an analysis. */
uint8_t *store_allocate(struct store *store, size_t bytes) {
    if (bytes < store->block_bytes)
        return must(malloc(bytes));
    pthread_mutex_lock(&store->lock);
    uint8_t *memory = store->free_blocks;
    if (memory) {
        store->free_blocks = *(void **)memory;
    } else if (store->fresh < store->fresh_end) {
        memory = store->fresh;
        store->fresh += store->block_bytes;
    } else if ((memory = aligned_alloc(SLAB_BYTES, SLAB_BYTES))) {
        madvise(memory, SLAB_BYTES, MADV_HUGEPAGE);
        *(void **)memory = store->slabs;
        store->slabs = memory;
        store->fresh_end = memory + SLAB_BYTES;
        memory += store->block_bytes;
        store->fresh = memory + store->block_bytes;
    }
    pthread_mutex_unlock(&store->lock);
    return must(memory);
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

static inline uint32_t word_at(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* The step from the row before, with its sign in the lowest bit. */
static inline uint32_t step_at(const uint8_t *at, size_t row_bytes) {
    uint32_t step = word_at(at) - word_at(at - row_bytes);
    return step << 1 ^ -(step >> 31);
}

/* Each word of a row is a column, stored as steps of as many bytes as its largest needs. Times and counts mostly rise
 * slowly and the rest stays, so rows shrink to a quarter, at a tenth of the cost of zstd. */
static size_t pack(const uint8_t *rows, size_t row_bytes, size_t row_count, uint8_t *packed) {
    const uint8_t *end = rows + row_count * row_bytes;
    uint8_t *out = packed;
    for (const uint8_t *first = rows; first < rows + row_bytes; first += WORD_BYTES) {
        uint32_t all = 0;
        for (const uint8_t *at = first + row_bytes; at < end; at += row_bytes)
            all |= step_at(at, row_bytes);
        uint8_t width = all ? (uint8_t)(WORD_BYTES - __builtin_clz(all) / 8) : 0;
        *out++ = width;
        out = mempcpy(out, first, WORD_BYTES);
        for (const uint8_t *at = first + row_bytes; width > 0 && at < end; at += row_bytes, out += width)
            memcpy(out, &(uint32_t){step_at(at, row_bytes)}, WORD_BYTES);
    }
    memset(out, 0, WORD_BYTES);
    return (size_t)(out - packed + WORD_BYTES - 1) / WORD_BYTES;
}

static void unpack(const uint8_t *packed, uint8_t *rows, size_t row_bytes, size_t row_count) {
    const uint8_t *end = rows + row_count * row_bytes;
    for (uint8_t *first = rows; first < rows + row_bytes; first += WORD_BYTES) {
        unsigned width = *packed;
        uint32_t mask = (uint32_t)(((uint64_t)1 << 8 * width) - 1);
        uint32_t word = word_at(packed + 1);
        packed += 1 + WORD_BYTES;
        memcpy(first, &word, WORD_BYTES);
        for (uint8_t *at = first + row_bytes; at < end; at += row_bytes, packed += width) {
            uint32_t step = word_at(packed) & mask;
            word += step >> 1 ^ -(step & 1);
            memcpy(at, &word, WORD_BYTES);
        }
    }
}

/* It has no name from the start, so nothing is left behind however spur ends. */
static bool open_file(struct store *store) {
    char path[PATH_MAX];
    if (store->descriptor < 0 && join_path(path, temporary_folder(), "spur-XXXXXX") &&
        (store->descriptor = mkostemp(path, O_CLOEXEC)) >= 0)
        unlink(path);
    return store->descriptor >= 0;
}

/* An open extent counts as one of its own blocks. */
static void leave_extent(struct store *store, uint32_t index) {
    if (index == NONE || --store->extents.items[index].block_count > 0)
        return;
    store->extents.items[index].next_free = store->first_free_extent;
    store->first_free_extent = index;
}

/* The file is a row of extents. Each is filled from its start, and used again once all its blocks are dropped. */
static bool find_room(struct store *store, size_t row_bytes, struct block *block) {
    uint32_t *open = &store->open_extents[row_bytes / WORD_BYTES];
    if (!open_file(store) || !VECTOR_RESERVE(&store->extents, 1))
        return false;
    if (*open == NONE || store->extents.items[*open].used_words + block->packed_words > EXTENT_WORDS) {
        leave_extent(store, *open);
        *open = store->first_free_extent;
        if (*open == NONE)
            *open = (uint32_t)store->extents.count++;
        else
            store->first_free_extent = store->extents.items[*open].next_free;
        store->extents.items[*open] = (struct extent){.block_count = 1};
    }
    struct extent *extent = &store->extents.items[*open];
    block->extent = *open;
    block->offset = (uint16_t)extent->used_words;
    extent->used_words += block->packed_words;
    extent->block_count++;
    return true;
}

static uint64_t file_offset(struct block block) {
    return ((uint64_t)block.extent * EXTENT_WORDS + block.offset) * WORD_BYTES;
}

static bool spill(struct store *store, const uint8_t *rows, size_t row_bytes, size_t row_count, struct block *block) {
    uint8_t packed[MOST_PACKED_BYTES];
    block->packed_words = (uint16_t)pack(rows, row_bytes, row_count, packed);
    pthread_mutex_lock(&store->lock);
    bool has_room = find_room(store, row_bytes, block);
    pthread_mutex_unlock(&store->lock);
    if (has_room && write_at(store->descriptor, packed, block->packed_words * WORD_BYTES, file_offset(*block)))
        return true;
    pthread_mutex_lock(&store->lock);
    if (!store->failed) {
        error_set_system(&store->error, "cannot use a temporary file in %s", temporary_folder());
        error_advise(&store->error, "Set TMPDIR to a folder with room, or raise --memory");
    }
    __atomic_store_n(&store->failed, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&store->lock);
    return false;
}

static bool admit(struct store *store, size_t bytes) {
    bool is_whole = bytes == store->block_bytes;
    pthread_mutex_lock(&store->lock);
    size_t used = store->used_bytes[is_whole] + bytes;
    bool fits = used + store->peak_bytes[!is_whole] <= store->budget_bytes || store->failed;
    if (fits)
        store->used_bytes[is_whole] = used;
    if (fits && used > store->peak_bytes[is_whole])
        store->peak_bytes[is_whole] = used;
    pthread_mutex_unlock(&store->lock);
    return fits;
}

struct block store_put(struct store *store, uint8_t *memory, size_t bytes, size_t row_bytes, size_t row_count) {
    struct block block = {0};
    /* After a spill that fails, all is admitted. */
    while (!admit(store, bytes)) {
        if (spill(store, memory, row_bytes, row_count, &block)) {
            store_release(store, memory, bytes);
            return block;
        }
    }
    return (struct block){.memory = memory};
}

void store_read(struct store *store, struct block block, uint8_t *rows, size_t row_bytes, size_t row_count) {
    uint8_t packed[MOST_PACKED_BYTES];
    size_t size = (size_t)block.packed_words * WORD_BYTES;
    if (!read_exactly(store->descriptor, packed, size, file_offset(block)))
        give_up("cannot read back a temporary file", "Set TMPDIR to a folder on a sound disk, or raise --memory");
    memset(packed + size, 0, WORD_BYTES);
    unpack(packed, rows, row_bytes, row_count);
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
