/* Blocks of items, in memory or in the spool's file. */
#include "analyzer/exchange/stream.h"

#include <stdlib.h>

#include "analyzer/exchange/loans.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/base/ticks.h"

#define FORGOTTEN UINT64_MAX

/* The power of two of as many items as fit in those bytes. */
static unsigned shift_for(size_t item_bytes, size_t bytes) {
    return bytes >= item_bytes ? 63 - (unsigned)__builtin_clzll(bytes / item_bytes) : 0;
}

struct stream *stream_new(struct spool *spool, size_t item_bytes) {
    struct stream *stream = must(malloc(sizeof *stream));
    *stream = (struct stream){spool, item_bytes, .block_shift = shift_for(item_bytes, POOL_BLOCK_BYTES)};
    return stream;
}

struct stream *stream_new_narrow(struct spool *spool, size_t item_bytes) {
    struct stream *stream = stream_new(spool, item_bytes);
    stream->block_shift = shift_for(item_bytes, spool->window_bytes);
    return stream;
}

/* A stream's first block grows by steps, since most pairs of ranks exchange few messages. The others come whole from
 * the pool, if they fit it. */
static bool is_pooled(const struct stream *stream, size_t number) {
    size_t bytes = stream->item_bytes << stream->block_shift;
    return number > 0 && bytes <= POOL_BLOCK_BYTES && bytes > POOL_BLOCK_BYTES / 2;
}

static void release_tail(struct stream *stream) {
    if (stream->tail && is_pooled(stream, stream->blocks.count))
        pool_give(&stream->spool->pool, stream->tail);
    else
        free(stream->tail);
}

/* A last block that is not full leaves the pool. */
static bool stays_pooled(const struct stream *stream, size_t number, size_t item_count) {
    return is_pooled(stream, number) && item_count == stream_block_items(stream);
}

static void retire_tail(struct stream *stream) {
    struct spool *spool = stream->spool;
    size_t number = stream->blocks.count;
    size_t bytes = stream->tail_count * stream->item_bytes;
    bool in_pool = stays_pooled(stream, number, stream->tail_count);
    struct block block = {.offset = FORGOTTEN};
    if (!spool->forgets && spool_admit(spool, in_pool, in_pool ? POOL_BLOCK_BYTES : bytes))
        block.memory = stream->tail_count == stream->tail_capacity ? stream->tail
                                                                   : memcpy(must(malloc(bytes)), stream->tail, bytes);
    else if (!spool->forgets)
        block.offset = spool_spill(spool, in_pool, stream->tail, bytes);
    if (block.memory != stream->tail)
        release_tail(stream);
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
    else if (block_offset != FORGOTTEN)
        spool_write(stream->spool, block_offset + stream_item_offset(stream, index) + offset, bytes, size);
}

void *stream_append_some(struct stream *stream, uint64_t *count) {
    void *room = stream_append(stream);
    *count = earlier(*count, stream->tail_capacity - stream->tail_count + 1);
    stream->count += *count - 1;
    stream->tail_count += *count - 1;
    return room;
}

void stream_append_part(struct stream *stream, const struct stream *source, uint64_t first, uint64_t count) {
    for (uint64_t done = 0, step; done < count; done += step) {
        step = count - done;
        void *room = stream_append_some(stream, &step);
        stream_copy(source, first + done, step, room);
    }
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
    if (stream->original) {
        loan_fetch(stream, first, count, items);
        return;
    }
    uint8_t *out = items;
    for (uint64_t index = first, step; index < first + count; index += step) {
        step = earlier(items_in_block_from(stream, index), first + count - index);
        const struct block *block = &stream->blocks.items[index >> stream->block_shift];
        size_t at = stream_item_offset(stream, index);
        size_t size = step * stream->item_bytes;
        if (block->memory)
            memcpy(out, block->memory + at, size);
        else
            spool_read(stream->spool, block->offset + at, out, size);
        out += size;
    }
}

void stream_free(struct stream *stream) {
    if (!stream)
        return;
    for (size_t i = 0; i < stream->blocks.count; i++) {
        const struct block *block = &stream->blocks.items[i];
        size_t count = items_in_block_from(stream, i * stream_block_items(stream));
        bool in_pool = stays_pooled(stream, i, count);
        if (block->memory)
            spool_dismiss(stream->spool, in_pool, in_pool ? POOL_BLOCK_BYTES : count * stream->item_bytes);
        if (block->memory && in_pool)
            pool_give(&stream->spool->pool, block->memory);
        else if (block->memory)
            free(block->memory);
        else if (in_pool && block->offset != FORGOTTEN)
            spool_vacate(stream->spool, block->offset);
    }
    release_tail(stream);
    free(stream->blocks.items);
    free(stream);
}

/* The items around an index: their block if it is in memory, and else a window of it, copied into the buffer. */
static struct stream_cursor look_at(const struct stream *stream, uint64_t index, uint8_t *buffer) {
    progress_add(0, 0);
    const uint8_t *memory = stream->original ? NULL : stream->blocks.items[index >> stream->block_shift].memory;
    unsigned shift = memory ? stream->block_shift : shift_for(stream->item_bytes, stream->spool->window_bytes);
    uint64_t first = index >> shift << shift;
    size_t count = earlier((uint64_t)1 << shift, stream->count - first);
    if (!memory) {
        buffer = buffer ? buffer : must(malloc(earlier((uint64_t)1 << shift, stream->count) * stream->item_bytes));
        stream_copy(stream, first, count, buffer);
    }
    return (struct stream_cursor){stream, first, count, memory ? memory : buffer, buffer};
}

bool stream_reader_load(struct stream_reader *reader) {
    if (!reader->stream || reader->next >= reader->stream->count)
        return false;
    struct stream_cursor found = look_at(reader->stream, reader->next, reader->buffer);
    reader->buffer = found.buffer;
    reader->at = found.items;
    reader->end = reader->at + found.count * reader->stream->item_bytes;
    reader->next += found.count;
    return true;
}

void stream_reader_close(struct stream_reader *reader) {
    free(reader->buffer);
    *reader = (struct stream_reader){0};
}

const void *stream_cursor_load(struct stream_cursor *cursor, uint64_t index) {
    const struct stream *stream = cursor->stream;
    if (stream->tail && index >> stream->block_shift == stream->blocks.count)
        return stream->tail + stream_item_offset(stream, index);
    *cursor = look_at(stream, index, cursor->buffer);
    return cursor->items + (index - cursor->first) * stream->item_bytes;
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
