/* A frame: the slots of one ring, split into columns that compress well, each a checksummed zstd frame. */
#pragma once

#include <stddef.h>

#include "formats/base/error.h"
#include "formats/journal/columns.h"

enum frame_column {
    COLUMN_TAGS,      /* 4 bytes a slot */
    COLUMN_TIME_LOW,  /* per timed slot: the low byte of the time since the one before */
    COLUMN_TIME_HIGH, /* per timed slot: the next byte, or 0xFF if the rest is in COLUMN_TIME_LONG */
    COLUMN_TIME_LONG, /* varints */
    COLUMN_VALUES,    /* a varint per slot that is not timed */
    COLUMN_COUNT
};

enum { FRAME_MAGIC = 0x6D726673 }; /* "sfrm" */

struct frame_header {
    uint32_t magic;
    uint32_t checksum; /* of the rest of this header */
    uint32_t thread;
    uint32_t slot_count;
    uint64_t first_slot; /* the thread's slots before this frame */
    uint64_t base_ticks; /* what the first time is a difference from */
    struct clock_pair clock;
    uint32_t column_bytes[COLUMN_COUNT];
    uint32_t reserved;
};

/* Buffers and zstd's state, for one thread at a time. It serves both directions. */
struct frame_coder;

/* NULL when memory ran out. */
struct frame_coder *frame_coder_new(void);
/* From now on it keeps only those bits of each time. */
void frame_coder_round(struct frame_coder *coder, uint64_t time_mask);

void frame_coder_free(struct frame_coder *coder);

/* Codes the first `state->used` slots. The frame stays valid until the coder's next use; NULL on failure. */
const uint8_t *frame_encode(struct frame_coder *coder, const struct ring_state *state, const struct slots *slots,
                            struct clock_pair clock, size_t *size, struct error *error);

/* Checks the magic number, the checksum and the sizes. The functions below need a header that passed. */
bool frame_header_is_valid(const struct frame_header *header);

/* With the header. */
size_t frame_bytes(const struct frame_header *header);

/* `room` is memory to work in. The stream is valid until its next use, or the coder's. */
bool frame_decode(struct frame_coder *coder, const struct frame_header *header, const uint8_t *columns,
                  struct slots *room, struct slot_stream *stream, struct error *error);
