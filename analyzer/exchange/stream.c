/* Blocks of items, in memory or in the spool's file. */
#include "analyzer/exchange/stream.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"

#define FORGOTTEN UINT64_MAX

void spool_init(struct spool *spool, size_t budget_bytes) {
    *spool = (struct spool){.budget_bytes = budget_bytes,
                            .pool.lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .descriptor = -1};
}

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static void note_failure(struct spool *spool) {
    struct error error;
    error_set_system(&error, "cannot use a temporary file in %s", temporary_folder());
    error_advise(&error, "Set TMPDIR to a folder with room, or raise --memory");
    pthread_mutex_lock(&spool->lock);
    if (!spool->failed)
        spool->error = error;
    spool->failed = true;
    pthread_mutex_unlock(&spool->lock);
}

bool spool_is_sound(struct spool *spool, struct error *error) {
    pthread_mutex_lock(&spool->lock);
    bool sound = !spool->failed;
    if (!sound)
        *error = spool->error;
    pthread_mutex_unlock(&spool->lock);
    return sound;
}

void spool_free(struct spool *spool) {
    pool_free(&spool->pool);
    if (spool->descriptor >= 0)
        close(spool->descriptor);
}

/* The file has no name from the start, so nothing is left behind however spur ends. */
static uint64_t spill(struct spool *spool, const void *bytes, size_t size) {
    pthread_mutex_lock(&spool->lock);
    if (spool->descriptor < 0 && !spool->failed) {
        char *path = must_format("%s/spur-XXXXXX", temporary_folder());
        spool->descriptor = mkostemp(path, O_CLOEXEC);
        if (spool->descriptor >= 0)
            unlink(path);
        free(path);
    }
    int descriptor = spool->descriptor;
    uint64_t offset = spool->file_bytes;
    spool->file_bytes += size;
    pthread_mutex_unlock(&spool->lock);
    if (descriptor < 0 || !write_at(descriptor, bytes, size, offset))
        note_failure(spool);
    return offset;
}

struct stream *stream_new(struct spool *spool, size_t item_bytes) {
    struct stream *stream = must_allocate(1, sizeof *stream);
    stream->spool = spool;
    stream->item_bytes = item_bytes;
    while (item_bytes << (stream->block_shift + 1) <= POOL_BLOCK_BYTES)
        stream->block_shift++;
    return stream;
}

/* A stream's first block grows by steps, since most pairs of ranks exchange few messages. The others come whole from
 * the pool, if they fit. */
static bool is_pooled(const struct stream *stream, size_t number) {
    return number > 0 && stream->item_bytes <= POOL_BLOCK_BYTES;
}

static size_t held_bytes(const struct stream *stream, size_t number, size_t item_count) {
    return is_pooled(stream, number) ? POOL_BLOCK_BYTES : item_count * stream->item_bytes;
}

static void release_block(struct stream *stream, size_t number, void *memory) {
    if (memory && is_pooled(stream, number))
        pool_give(&stream->spool->pool, memory);
    else
        free(memory);
}

static void retire_tail(struct stream *stream) {
    struct spool *spool = stream->spool;
    size_t number = stream->blocks.count;
    size_t held = held_bytes(stream, number, stream->tail_count);
    struct block block = {0};
    if (spool->forgets) {
        block.offset = FORGOTTEN;
        release_block(stream, number, stream->tail);
    } else if (__atomic_add_fetch(&spool->used_bytes, held, __ATOMIC_RELAXED) <= spool->budget_bytes) {
        block.memory = is_pooled(stream, number) ? stream->tail : must(realloc(stream->tail, held));
    } else {
        __atomic_sub_fetch(&spool->used_bytes, held, __ATOMIC_RELAXED);
        block.offset = spill(spool, stream->tail, stream->tail_count * stream->item_bytes);
        release_block(stream, number, stream->tail);
    }
    *MUST_ADD(&stream->blocks) = block;
    stream->tail = NULL;
    stream->tail_count = stream->tail_capacity = 0;
}

void stream_grow_tail(struct stream *stream) {
    if (stream->tail_count == stream_block_items(stream))
        retire_tail(stream);
    size_t wanted = stream->tail_capacity ? stream->tail_capacity * 4 : 1;
    stream->tail_capacity =
        stream->blocks.count > 0 || wanted > stream_block_items(stream) ? stream_block_items(stream) : wanted;
    stream->tail = is_pooled(stream, stream->blocks.count)
                       ? pool_take(&stream->spool->pool)
                       : must(reallocarray(stream->tail, stream->tail_capacity, stream->item_bytes));
}

void stream_patch(struct stream *stream, uint64_t index, size_t offset, const void *bytes, size_t size) {
    uint8_t *item = stream_in_memory(stream, index);
    uint64_t block_offset = item ? FORGOTTEN : stream->blocks.items[index >> stream->block_shift].offset;
    if (item)
        memcpy(item + offset, bytes, size);
    else if (block_offset != FORGOTTEN && !write_at(stream->spool->descriptor, bytes, size,
                                                    block_offset + stream_item_offset(stream, index) + offset))
        note_failure(stream->spool);
}

void stream_finish(struct stream *stream) {
    if (stream->tail_count > 0)
        retire_tail(stream);
}

static size_t items_in_block_from(const struct stream *stream, uint64_t index) {
    uint64_t in_block = stream_block_items(stream) - (index & (stream_block_items(stream) - 1));
    return in_block < stream->count - index ? in_block : stream->count - index;
}

void stream_copy(const struct stream *stream, uint64_t first, size_t count, void *items) {
    uint8_t *out = items;
    for (uint64_t index = first, step; index < first + count; index += step) {
        step = items_in_block_from(stream, index);
        step = step < first + count - index ? step : first + count - index;
        const struct block *block = &stream->blocks.items[index >> stream->block_shift];
        size_t at = stream_item_offset(stream, index);
        size_t size = step * stream->item_bytes;
        if (block->memory) {
            memcpy(out, block->memory + at, size);
        } else if (read_at(stream->spool->descriptor, out, size, block->offset + at) != (ssize_t)size) {
            note_failure(stream->spool);
            memset(out, 0, size);
        }
        out += size;
    }
}

void stream_free(struct stream *stream) {
    if (!stream)
        return;
    for (size_t i = 0; i < stream->blocks.count; i++) {
        if (!stream->blocks.items[i].memory)
            continue;
        size_t size = held_bytes(stream, i, items_in_block_from(stream, i * stream_block_items(stream)));
        __atomic_sub_fetch(&stream->spool->used_bytes, size, __ATOMIC_RELAXED);
        release_block(stream, i, stream->blocks.items[i].memory);
    }
    release_block(stream, stream->blocks.count, stream->tail);
    free(stream->blocks.items);
    free(stream);
}

bool stream_reader_load(struct stream_reader *reader) {
    progress_add(0, 0);
    const struct stream *stream = reader->stream;
    if (!stream || reader->next >= stream->count)
        return false;
    size_t count = items_in_block_from(stream, reader->next);
    reader->at = stream->blocks.items[reader->next >> stream->block_shift].memory;
    if (!reader->at) {
        /* No block is larger than the first. */
        if (!reader->buffer)
            reader->buffer = must(malloc(count * stream->item_bytes));
        stream_copy(stream, reader->next, count, reader->buffer);
        reader->at = reader->buffer;
    }
    reader->end = reader->at + count * stream->item_bytes;
    reader->next += count;
    return true;
}

void stream_reader_close(struct stream_reader *reader) {
    free(reader->buffer);
    *reader = (struct stream_reader){0};
}

const void *stream_cursor_load(struct stream_cursor *cursor, uint64_t index) {
    progress_add(0, 0);
    const struct stream *stream = cursor->stream;
    size_t number = index >> stream->block_shift;
    size_t at = stream_item_offset(stream, index);
    if (number == stream->blocks.count)
        return stream->tail + at;
    cursor->first = number * stream_block_items(stream);
    cursor->count = items_in_block_from(stream, cursor->first);
    cursor->items = stream->blocks.items[number].memory;
    if (!cursor->items) {
        if (!cursor->buffer)
            cursor->buffer = must(malloc(items_in_block_from(stream, 0) * stream->item_bytes));
        stream_copy(stream, cursor->first, cursor->count, cursor->buffer);
        cursor->items = cursor->buffer;
    }
    return cursor->items + at;
}

void stream_cursor_release(struct stream_cursor *cursor) {
    free(cursor->buffer);
    *cursor = (struct stream_cursor){.stream = cursor->stream};
}

struct stream *stream_of(struct spool *spool, const void *items, size_t count, size_t item_bytes) {
    struct stream *stream = stream_new(spool, item_bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(stream_append(stream), (const char *)items + i * item_bytes, item_bytes);
    stream_finish(stream);
    return stream;
}

void *stream_items(const struct stream *stream) {
    void *items = must_allocate(stream->count, stream->item_bytes);
    stream_copy(stream, 0, stream->count, items);
    return items;
}
