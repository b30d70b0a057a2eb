/* Streams hold what one phase of the analysis leaves for the next. Their blocks are in a spool, so memory does not grow
 * with the length of the trace. One thread writes a stream. Once it is finished, any thread may read it. */
#pragma once

#include <string.h>

#include "analyzer/exchange/spool.h"

struct block {
    uint8_t *memory; /* NULL if it is in the file */
    uint64_t offset;
};

struct stream {
    struct spool *spool;
    size_t item_bytes;
    unsigned block_shift; /* a block has 2 to this power items: as many as fit in one of the pool */
    uint64_t count;
    VECTOR(struct block) blocks;
    uint8_t *tail; /* the items after the last block */
    size_t tail_count, tail_capacity;
    /* Of one that is borrowed from another worker (loans.h), and has no blocks here. */
    const struct stream *original;
    unsigned lender;
};

struct stream *stream_new(struct spool *spool, size_t item_bytes);

/* For one of many that are written at once: its blocks are no larger than the spool's window. */
struct stream *stream_new_narrow(struct spool *spool, size_t item_bytes);

static inline size_t stream_block_items(const struct stream *stream) {
    return (size_t)1 << stream->block_shift;
}

/* Where in its block an item lies. */
static inline size_t stream_item_offset(const struct stream *stream, uint64_t index) {
    return (index & (stream_block_items(stream) - 1)) * stream->item_bytes;
}

void stream_grow_tail(struct stream *stream);

/* Room for one more item, valid until the next call on this stream. */
static inline void *stream_append(struct stream *stream) {
    if (stream->tail_count == stream->tail_capacity)
        stream_grow_tail(stream);
    stream->count++;
    return stream->tail + stream->tail_count++ * stream->item_bytes;
}

/* An earlier item, to be changed in place; NULL if it has gone to the file. Valid until the next append. */
static inline void *stream_in_memory(struct stream *stream, uint64_t index) {
    uint64_t back = stream->count - index;
    if (__builtin_expect(back <= stream->tail_count, 1))
        return stream->tail + (stream->tail_count - back) * stream->item_bytes;
    uint8_t *memory = stream->blocks.items[index >> stream->block_shift].memory;
    return memory ? memory + stream_item_offset(stream, index) : NULL;
}

/* Changes part of an earlier item, wherever it is. So a receive can take its place in the order when it is posted, and
 * be filled in when it completes, however much later that is. */
void stream_patch(struct stream *stream, uint64_t index, size_t offset, const void *bytes, size_t size);

/* Appends `count` items of a finished stream, from `first` on. */
void stream_append_part(struct stream *stream, const struct stream *source, uint64_t first, uint64_t count);

/* Appends up to `*count` items, at least one, and gives their room and their number. */
void *stream_append_some(struct stream *stream, uint64_t *count);

void stream_finish(struct stream *stream);

/* Copies `count` items from `first` on. */
void stream_copy(const struct stream *stream, uint64_t first, size_t count, void *items);

/* NULL is allowed. */
void stream_free(struct stream *stream);

/* Start with {.stream = ...} and zeroes. */
struct stream_reader {
    const struct stream *stream;
    uint64_t next;
    const uint8_t *at, *end;
    uint8_t *buffer;
};

bool stream_reader_load(struct stream_reader *reader);

/* The next item, valid until the next call; NULL at the end. */
static inline const void *stream_read(struct stream_reader *reader) {
    if (reader->at == reader->end && !stream_reader_load(reader))
        return NULL;
    reader->at += reader->stream->item_bytes;
    return reader->at - reader->stream->item_bytes;
}

void stream_reader_close(struct stream_reader *reader);

/* Reads items in any order, and is quick for those near the last. It may also be used on a stream that its own thread
 * is still writing. Start with {.stream = ...} and zeroes. */
struct stream_cursor {
    const struct stream *stream;
    uint64_t first, count;
    const uint8_t *items;
    uint8_t *buffer;
};

const void *stream_cursor_load(struct stream_cursor *cursor, uint64_t index);

/* An item that exists, valid until the next call on the cursor or the stream. */
static inline const void *stream_at(struct stream_cursor *cursor, uint64_t index) {
    return index - cursor->first < cursor->count ? cursor->items + (index - cursor->first) * cursor->stream->item_bytes
                                                 : stream_cursor_load(cursor, index);
}

/* The cursor can be used again afterwards. */
void stream_cursor_release(struct stream_cursor *cursor);

/* A finished stream of those items. */
struct stream *stream_of(struct spool *spool, const void *items, size_t count, size_t item_bytes);

/* All items of a finished stream, as one array that the caller frees. */
void *stream_items(const struct stream *stream);
