/* The budget, a pool of whole blocks, the packing of rows, and the file. */
#include "analyzer/table/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/base/bytes.h"
#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/map.h"
#include "formats/base/must.h"

enum { SLAB_BYTES = 2 << 20, EXTENT_WORDS = 1 << 16, WORD_BYTES = 4 };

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

/* Each word of a row is a column, stored as steps of as many bits as its largest needs. Times and counts mostly rise
 * slowly and the rest stays, so rows shrink to a quarter, much more quickly than with zstd. */
static size_t pack(const uint8_t *rows, size_t row_bytes, size_t row_count, uint8_t *packed) {
    const uint8_t *end = rows + row_count * row_bytes;
    uint8_t *out = packed;
    for (const uint8_t *first = rows; first < rows + row_bytes; first += WORD_BYTES) {
        uint32_t all = 0;
        for (const uint8_t *at = first + row_bytes; at < end; at += row_bytes)
            all |= step_at(at, row_bytes);
        unsigned width = all ? 32 - (unsigned)__builtin_clz(all) : 0;
        *out++ = (uint8_t)width;
        out = mempcpy(out, first, WORD_BYTES);
        uint64_t bits = 0;
        unsigned count = 0;
        for (const uint8_t *at = first + row_bytes; width > 0 && at < end; at += row_bytes) {
            bits |= (uint64_t)step_at(at, row_bytes) << count;
            memcpy(out, &bits, sizeof bits);
            count += width;
            out += count / 8;
            bits >>= count / 8 * 8;
            count %= 8;
        }
        *out = (uint8_t)bits;
        out += count > 0;
    }
    memset(out, 0, WORD_BYTES);
    return (size_t)(out - packed + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
}

static void unpack(const uint8_t *packed, uint8_t *rows, size_t row_bytes, size_t row_count) {
    const uint8_t *end = rows + row_count * row_bytes;
    for (uint8_t *first = rows; first < rows + row_bytes; first += WORD_BYTES) {
        unsigned width = *packed;
        uint32_t mask = (uint32_t)(((uint64_t)1 << width) - 1);
        uint32_t word = word_at(packed + 1);
        size_t bit = 0;
        packed += 1 + WORD_BYTES;
        for (uint8_t *at = first; width == 0 && at < end; at += row_bytes)
            memcpy(at, &word, WORD_BYTES);
        memcpy(first, &word, WORD_BYTES);
        for (uint8_t *at = first + row_bytes; width > 0 && at < end; at += row_bytes, bit += width) {
            uint32_t step = (uint32_t)(load_u64(packed + bit / 8) >> bit % 8) & mask;
            word += step >> 1 ^ -(step & 1);
            memcpy(at, &word, WORD_BYTES);
        }
        packed += (bit + 7) / 8;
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

struct block store_put_packed(struct store *store, const uint8_t *packed, size_t size, size_t row_bytes) {
    struct block block = {.extent = NONE, .packed_words = (uint16_t)(size / WORD_BYTES)};
    pthread_mutex_lock(&store->lock);
    bool has_room = find_room(store, row_bytes, &block);
    pthread_mutex_unlock(&store->lock);
    if (has_room && write_at(store->descriptor, packed, size, file_offset(block)))
        return block;
    pthread_mutex_lock(&store->lock);
    if (!store->failed) {
        error_set_system(&store->error, "cannot use a temporary file in %s", temporary_folder());
        error_advise(&store->error, "Set TMPDIR to a folder with room, or raise --memory");
    }
    __atomic_store_n(&store->failed, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&store->lock);
    return (struct block){.extent = NONE};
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
    uint8_t packed[MOST_PACKED_BYTES];
    /* After a write that fails, all is admitted. */
    while (!admit(store, bytes)) {
        struct block block = store_put_packed(store, packed, pack(memory, row_bytes, row_count, packed), row_bytes);
        if (block.extent != NONE) {
            store_release(store, memory, bytes);
            return block;
        }
    }
    return (struct block){.memory = memory};
}

size_t store_read_packed(struct store *store, struct block block, uint8_t *packed) {
    size_t size = (size_t)block.packed_words * WORD_BYTES;
    if (size == 0 || !read_exactly(store->descriptor, packed, size, file_offset(block)))
        give_up("cannot read back a temporary file", "Set TMPDIR to a folder on a sound disk, or raise --memory");
    return size;
}

void store_read(struct store *store, struct block block, uint8_t *rows, size_t row_bytes, size_t row_count) {
    uint8_t packed[MOST_PACKED_BYTES];
    memset(packed + store_read_packed(store, block, packed), 0, sizeof(uint64_t));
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
