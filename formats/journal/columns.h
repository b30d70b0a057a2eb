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
};

/* Whether this processor has the vector instructions that `columns_split` can use. */
bool columns_have_vectors(void);

struct split_options {
    uint64_t base_ticks; /* what the first time is a difference from */
    uint64_t time_mask;  /* the bits of each time that are kept */
    bool uses_vectors;   /* the result is the same */
};

void columns_split(struct columns *columns, const struct slots *slots, size_t count, struct split_options options);

/* Fills the values of `count` slots that have their tags. False if the columns do not fit those. */
bool columns_join(const struct columns *columns, uint64_t base_ticks, struct slots *slots, size_t count);
