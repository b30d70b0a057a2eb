/* A stream is a run of rows of one size, which one phase of the analysis leaves for the next. Its blocks are in a
 * store, so memory does not grow with the length of the trace. Rows hold no pointers, since they may go to another
 * process. One thread writes a stream. Once it is finished, any thread may read it. */
#pragma once

#include "analyzer/table/store.h"

/* For what a loop over rows calls. */
#define HOT __attribute__((always_inline)) static inline

struct stream {
    uint8_t *next, *end; /* the free part of the tail */
    uint8_t *tail;       /* the rows after the last block */
    uint64_t count, tail_first;
    struct store *store;
    uint16_t row_bytes, block_rows, tail_bytes;
    bool forgets; /* set this on a new stream that will never be read, and it keeps only its last rows */
    uint32_t user_count;
    VECTOR(struct block) blocks;
    VECTOR(struct amendment) amendments;
};

/* A row's size is a multiple of 4, up to LARGEST_ROW_BYTES. */
struct stream *stream_new(struct store *store, size_t row_bytes);

void stream_grow(struct stream *stream);

/* Room for one more row, valid until the next call on this stream. */
static inline void *stream_add_row(struct stream *stream, size_t row_bytes) {
    if (__builtin_expect(stream->next == stream->end, 0))
        stream_grow(stream);
    stream->count++;
    stream->next += row_bytes;
    return stream->next - row_bytes;
}

/* It does not compile for a type that is too large. */
#define STREAM_ADD(stream, type) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                      \
    ((type *)stream_add_row(stream, sizeof(char[sizeof(type) <= LARGEST_ROW_BYTES ? (int)sizeof(type) : -1])))

/* Adds whole rows, the last of them filled up with zeroes. */
void stream_write(struct stream *stream, const void *bytes, size_t size);

/* Adds a whole block, to a stream that has only whole ones. */
void stream_add_block(struct stream *stream, struct block block);

void *stream_amend_block(struct stream *stream, uint64_t index);

/* Memory in which to set bits of an earlier row, until the next call on this stream. It need not show the row's other
 * bits. So a receive can take its place in the order when it is posted, and be filled in however much later it ends. */
static inline void *stream_amend(struct stream *stream, uint64_t index, size_t row_bytes) {
    return __builtin_expect(index >= stream->tail_first, 1) ? stream->tail + (index - stream->tail_first) * row_bytes
                                                            : stream_amend_block(stream, index);
}

/* Some rows of a finished stream. All zeroes is empty. */
struct slice {
    struct stream *stream;
    uint64_t first, count;
};

/* Gives all its rows. NULL is allowed, and so is a stream that is finished already. */
struct slice stream_finish(struct stream *stream);

/* The stream stays until each such slice's stream is freed too. */
struct slice slice_share(struct slice whole, uint64_t first, uint64_t count);

/* NULL is allowed. */
void stream_free(struct stream *stream);

/* Reads a slice, and is quick for rows near the last one. READ_AT also serves for a stream that is not finished, while
 * no other thread writes it. Start with a slice and zeroes. */
struct reader {
    struct slice slice;
    uint64_t next;
    uint64_t first, count; /* of the rows at hand. `first` wraps around if their block starts before the slice */
    const uint8_t *rows;
    uint8_t *buffer;
};

void reader_load(struct reader *reader, uint64_t index);

/* A row that exists, valid until the next call on the reader. */
static inline const void *reader_row(struct reader *reader, uint64_t index, size_t row_bytes) {
    if (__builtin_expect(index - reader->first >= reader->count, 0))
        reader_load(reader, index);
    return reader->rows + (index - reader->first) * row_bytes;
}

/* Fetches a row into the cache if its block is at hand. Any index will do. */
HOT void reader_fetch(const struct reader *reader, uint64_t index, size_t row_bytes) {
    if (index - reader->first < reader->count)
        __builtin_prefetch(reader->rows + (index - reader->first) * row_bytes);
}

static inline bool reader_has_more(const struct reader *reader) {
    return reader->next < reader->slice.count;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define READ_AT(reader, type, index) ((const type *)reader_row(reader, index, sizeof(type)))
#define READ_AHEAD(reader, type, index) reader_fetch(reader, index, sizeof(type))
/* NULL at the end. */
#define READ_NEXT(reader, type) (reader_has_more(reader) ? READ_AT(reader, type, (reader)->next++) : NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Takes the next rows, as stream_write has added them. */
void reader_read(struct reader *reader, void *bytes, size_t size);

/* The reader can be used again afterwards. */
void reader_close(struct reader *reader);

/* For a stream of 8-byte rows that holds things of many sizes. What is read is new memory, and NULL if it is empty. */
#define WRITE_VALUE(stream, value) stream_write(stream, &(value), sizeof(value))
#define READ_VALUE(reader, value) reader_read(reader, &(value), sizeof(value))
void stream_write_array(struct stream *stream, const void *items, size_t count, size_t item_bytes);
void *reader_read_array(struct reader *reader, size_t *count, size_t item_bytes);
#define WRITE_VECTOR(stream, vector) stream_write_array(stream, (vector).items, (vector).count, sizeof *(vector).items)
#define READ_VECTOR(reader, vector)                                                                                    \
    ((vector).items = reader_read_array(reader, &(vector).count, sizeof *(vector).items),                              \
     (vector).capacity = (vector).count)
void stream_write_text(struct stream *stream, const char *text);
char *reader_read_text(struct reader *reader);
