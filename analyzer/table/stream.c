/* Rows in blocks. */
#include "analyzer/table/stream.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/progress.h"
#include "formats/base/ticks.h"

enum { FIRST_TAIL_BYTES = 256, AMENDMENTS_PER_BLOCK = 8 };

/* Bits for a row that has gone to the file. */
struct amendment {
    uint64_t index;
    uint8_t row[LARGEST_ROW_BYTES];
};

struct stream *stream_new(struct store *store, size_t row_bytes) {
    struct stream *stream = must(malloc(sizeof *stream));
    *stream = (struct stream){.store = store,
                              .row_bytes = (uint16_t)row_bytes,
                              .block_rows = (uint16_t)(store->block_bytes / row_bytes),
                              .user_count = 1};
    return stream;
}

static size_t rows_in_block(const struct stream *stream, size_t number) {
    return earlier(stream->count - number * stream->block_rows, stream->block_rows);
}

static size_t bytes_of_block(const struct stream *stream, size_t number) {
    size_t rows = rows_in_block(stream, number);
    return rows == stream->block_rows ? stream->store->block_bytes : rows * stream->row_bytes;
}

static void resize_tail(struct stream *stream, size_t bytes) {
    size_t used = (size_t)(stream->next - stream->tail);
    uint8_t *tail = store_allocate(stream->store, bytes);
    if (stream->tail)
        memcpy(tail, stream->tail, used);
    store_release(stream->store, stream->tail, stream->tail_bytes);
    stream->tail = tail;
    stream->tail_bytes = (uint16_t)bytes;
    stream->next = tail + used;
    stream->end = tail + bytes / stream->row_bytes * stream->row_bytes;
}

static void put_tail(struct stream *stream) {
    size_t number = stream->blocks.count;
    size_t bytes = bytes_of_block(stream, number);
    if (bytes != stream->tail_bytes)
        resize_tail(stream, bytes);
    *MUST_ADD(&stream->blocks) =
        store_put(stream->store, stream->tail, bytes, stream->row_bytes, rows_in_block(stream, number));
    stream->next = stream->end = stream->tail = NULL;
    stream->tail_first = stream->count;
    stream->tail_bytes = 0;
}

/* The first block grows by steps, since most pairs of ranks exchange few messages. */
void stream_grow(struct stream *stream) {
    if (stream->forgets && stream->tail) {
        stream->next = stream->tail;
        stream->tail_first = stream->count;
        return;
    }
    if (stream->count - stream->tail_first == stream->block_rows)
        put_tail(stream);
    size_t whole = stream->store->block_bytes;
    resize_tail(stream,
                stream->blocks.count > 0 ? whole : earlier(later(4 * stream->tail_bytes, FIRST_TAIL_BYTES), whole));
}

void stream_add_block(struct stream *stream, struct block block) {
    if (stream->tail)
        put_tail(stream);
    *MUST_ADD(&stream->blocks) = block;
    stream->tail_first = stream->count += stream->block_rows;
}

void stream_write(struct stream *stream, const void *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        if (stream->next == stream->end)
            stream_grow(stream);
        step = earlier(size - done, (size_t)(stream->end - stream->next));
        size_t rows = (step + stream->row_bytes - 1) / stream->row_bytes;
        memset(mempcpy(stream->next, (const uint8_t *)bytes + done, step), 0, rows * stream->row_bytes - step);
        stream->next += rows * stream->row_bytes;
        stream->count += rows;
    }
}

static int compare_amendments(const void *left, const void *right) {
    return COMPARE(((const struct amendment *)left)->index, ((const struct amendment *)right)->index);
}

/* Each block that has some is read and put anew. */
static void apply_amendments(struct stream *stream) {
    struct store *store = stream->store;
    const struct amendment *next = stream->amendments.items;
    const struct amendment *end = next + stream->amendments.count;
    sort_items(stream->amendments.items, stream->amendments.count, sizeof *next, compare_amendments);
    while (next < end) {
        size_t number = next->index / stream->block_rows;
        struct block *block = &stream->blocks.items[number];
        uint8_t *rows = store_allocate(store, store->block_bytes);
        store_read(store, *block, rows, stream->row_bytes, stream->block_rows);
        for (; next < end && next->index / stream->block_rows == number; next++)
            for (size_t i = 0; i < stream->row_bytes; i++)
                rows[next->index % stream->block_rows * stream->row_bytes + i] |= next->row[i];
        store_drop(store, *block, store->block_bytes);
        *block = store_put(store, rows, store->block_bytes, stream->row_bytes, stream->block_rows);
    }
    stream->amendments.count = 0;
}

/* Amendments gather until each has a small share of the cost, however they are scattered. */
void *stream_amend_block(struct stream *stream, uint64_t index) {
    if (stream->forgets)
        return stream->tail;
    if (stream->amendments.count >= later(stream->block_rows, AMENDMENTS_PER_BLOCK * stream->blocks.count))
        apply_amendments(stream);
    uint8_t *memory = stream->blocks.items[index / stream->block_rows].memory;
    if (memory)
        return memory + index % stream->block_rows * stream->row_bytes;
    *MUST_ADD(&stream->amendments) = (struct amendment){.index = index};
    return stream->amendments.items[stream->amendments.count - 1].row;
}

struct slice stream_finish(struct stream *stream) {
    if (stream && stream->forgets)
        return (struct slice){stream, 0, 0};
    if (stream && stream->tail) {
        if (stream->amendments.items)
            apply_amendments(stream);
        put_tail(stream);
        free(stream->amendments.items);
        stream->amendments.items = NULL;
    }
    return (struct slice){stream, 0, stream ? stream->count : 0};
}

struct slice slice_share(struct slice whole, uint64_t first, uint64_t count) {
    if (count == 0)
        return (struct slice){0};
    __atomic_add_fetch(&whole.stream->user_count, 1, __ATOMIC_RELAXED);
    return (struct slice){whole.stream, whole.first + first, count};
}

void stream_free(struct stream *stream) {
    if (!stream || __atomic_sub_fetch(&stream->user_count, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    for (size_t i = 0; i < stream->blocks.count; i++)
        store_drop(stream->store, stream->blocks.items[i], bytes_of_block(stream, i));
    store_release(stream->store, stream->tail, stream->tail_bytes);
    free(stream->blocks.items);
    free(stream->amendments.items);
    free(stream);
}

void reader_load(struct reader *reader, uint64_t index) {
    const struct stream *stream = reader->slice.stream;
    size_t number = (reader->slice.first + index) / stream->block_rows;
    reader->first = number * stream->block_rows - reader->slice.first;
    reader->count = rows_in_block(stream, number);
    if (number == stream->blocks.count) {
        reader->rows = stream->tail;
        reader->count = 0; /* the tail moves as it grows */
        return;
    }
    if ((reader->rows = stream->blocks.items[number].memory))
        return;
    progress_add(0, 0);
    if (!reader->buffer)
        reader->buffer = must(malloc(bytes_of_block(stream, 0)));
    store_read(stream->store, stream->blocks.items[number], reader->buffer, stream->row_bytes, reader->count);
    reader->rows = reader->buffer;
}

void reader_read(struct reader *reader, void *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        size_t row_bytes = reader->slice.stream->row_bytes;
        const void *rows = reader_row(reader, reader->next, row_bytes);
        step = earlier(size - done, (reader->first + reader->count - reader->next) * row_bytes);
        memcpy((uint8_t *)bytes + done, rows, step);
        reader->next += (step + row_bytes - 1) / row_bytes;
    }
}

void reader_close(struct reader *reader) {
    free(reader->buffer);
    reader->buffer = NULL;
    reader->count = 0;
}

void stream_write_array(struct stream *stream, const void *items, size_t count, size_t item_bytes) {
    WRITE_VALUE(stream, count);
    stream_write(stream, items, count * item_bytes);
}

void *reader_read_array(struct reader *reader, size_t *count, size_t item_bytes) {
    READ_VALUE(reader, *count);
    void *items = *count > 0 ? must(reallocarray(NULL, *count, item_bytes)) : NULL;
    reader_read(reader, items, *count * item_bytes);
    return items;
}

void stream_write_text(struct stream *stream, const char *text) {
    stream_write_array(stream, text, text ? strlen(text) + 1 : 0, 1);
}

char *reader_read_text(struct reader *reader) {
    size_t size = 0;
    return reader_read_array(reader, &size, 1);
}
