/* Sorts the times of one track into classes (script.h), and gives each the observations that lie in it. */
#pragma once

#include "analyzer/prediction/script.h"
#include "analyzer/replay/observations.h"

struct classes {
    struct replay *replay;
    uint32_t track;
    VECTOR(struct work_class) list;
    VECTOR(struct class_sums) sums;
    struct map by_key;
    VECTOR(struct portion) portions;
    struct map portions_by_key;
    struct observations observations;
    struct observation next; /* its end is UINT64_MAX after the last */
    uint32_t *heads;         /* by context: the last one's, or 0. It gets the samples that lie elsewhere in a fold */
    uint64_t gap_ticks;      /* less is a WORK_IS_GAP */
    unsigned short_bits;     /* of the longest time that is not told apart by its length */
};

void classes_begin(struct classes *self, struct replay *replay, uint32_t track, size_t context_count);

/* Adds a class. For compute, it is the head of those that classes_find gives. */
uint32_t classes_add(struct classes *self, struct work_class first);

enum { GAP_BIN = 1 };

/* Half an octave of lengths each, but for the short ones. */
static inline uint32_t classes_length_bin(const struct classes *self, uint64_t ticks) {
    uint64_t rough = ticks >> self->short_bits;
    unsigned octave = 63 - (unsigned)__builtin_clzll(rough | 2);
    return rough < 2 ? (ticks < self->gap_ticks ? GAP_BIN : 0) : 2 * octave + (unsigned)(rough >> (octave - 1) & 1);
}

/* Of compute under that head, before that context, and of that length. */
uint32_t classes_find(struct classes *self, uint32_t head, uint32_t next_context, uint32_t length_bin);

/* For compute that ends then, if `next` does not end later. */
void classes_observe(struct classes *self, uint32_t work_class, uint32_t context, uint64_t end_ticks);

/* Writes the classes and their portions, and frees the rest. */
void classes_end(struct classes *self, struct script *script);
