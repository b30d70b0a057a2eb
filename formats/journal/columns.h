/* A ring's values as the columns of a frame, and back. It knows only which slots are timed, so new record kinds need no
 * change here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "formats/base/bytes.h"
#include "formats/journal/layout.h"

/* Large, but only the pages that a column reaches are ever touched. */
struct columns {
    size_t timed_count, long_times_bytes, values_bytes;
    uint8_t low[RING_SLOTS], high[RING_SLOTS];
    uint8_t long_times[RING_SLOTS * VARINT_MAX_BYTES], values[RING_SLOTS * VARINT_MAX_BYTES];
    uint8_t padding[sizeof(uint64_t)]; /* so that a word can be loaded from any value */
};

/* Whether this processor has the vector instructions that `columns_split` can use. */
bool columns_have_vectors(void);

struct split_options {
    uint64_t base_ticks; /* what the first time is a difference from */
    uint64_t time_mask;  /* the bits of each time that are kept */
    bool uses_vectors;   /* the result is the same */
};

void columns_split(struct columns *columns, const struct slots *slots, size_t count, struct split_options options);

/* Gives the slots of a frame in order, straight from its columns. A copy reads on by itself. */
struct slot_stream {
    const uint32_t *tags, *end;
    const uint64_t *steps; /* from each timed slot's time to the next's */
    const uint8_t *values;
    uint64_t time_ticks; /* of the last timed slot that was taken */
};

/* `slots` has `count` tags, and its values become the steps. False if the columns do not fit those tags: that is
 * checked here once, so that taking a slot needs no check. The stream refers to `columns` and to `slots`. */
bool columns_start_stream(const struct columns *columns, uint64_t base_ticks, struct slots *slots, size_t count,
                          struct slot_stream *stream);

static inline size_t slot_stream_left(const struct slot_stream *stream) {
    return (size_t)(stream->end - stream->tags);
}

/* Each of these gives the next slot's value, and moves past it. The first two are for a caller that knows the tag. */

static inline uint64_t slot_stream_take_time(struct slot_stream *stream) {
    stream->tags++;
    return stream->time_ticks += *stream->steps++;
}

static inline uint64_t slot_stream_take_number(struct slot_stream *stream) {
    stream->tags++;
    uint64_t value = *stream->values++;
    if (__builtin_expect(value < 0x80, 1))
        return value;
    /* Each further byte takes away the top bit of the one before. */
    uint64_t byte = *stream->values++;
    value += (byte - 1) << 7;
    for (unsigned shift = 14; byte >= 0x80; shift += 7) {
        byte = *stream->values++;
        value += (byte - 1) << shift % 64;
    }
    return value;
}

static inline uint64_t slot_stream_take(struct slot_stream *stream) {
    return *stream->tags & SLOT_TIMED ? slot_stream_take_time(stream) : slot_stream_take_number(stream);
}
