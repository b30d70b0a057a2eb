/* All that has been folded of one thread, as slices of time. Those whose frames the tail still has wait, each with its
 * segment. The others are settled, and are what is written. */
#pragma once

#include "formats/journal/entry.h"
#include "formats/journal/folding.h"
#include "formats/journal/frame.h"

/* How the thread stood at the end of its frames in a segment. */
struct totals_ending {
    uint64_t segment, to_slot;
    struct slot_list slots;
};

/* Start with the first two members and zeroes. */
struct totals {
    uint32_t thread;
    uint64_t from_slot;
    VECTOR(struct folded_path) paths;
    VECTOR(struct time_slice) slices;
    size_t settled_count;
    struct time_slice operations;         /* of the settled slices */
    VECTOR(struct totals_ending) endings; /* the first is that of the settled slices, if there are any */
};

/* These give false if memory ran out. */

/* Takes what the folding has made of the slots up to `to_slot`, whose frames are in that segment. */
bool totals_add(struct totals *self, struct folding *folding, uint64_t segment, uint64_t to_slot);

/* Settles the slices of the segments before that one. */
bool totals_settle(struct totals *self, uint64_t end_segment);

/* Merges the shortest neighbours, until at most so many settled slices are left that could be merged. */
bool totals_coarsen(struct totals *self, size_t most_slices);

/* The bytes of all threads' totals. All zeroes is empty. */
struct totals_bytes {
    VECTOR(uint8_t) bytes;
    uint64_t slot_count;
};

/* Adds an ENTRY_TOTALS and its frames, unless nothing is settled. `room` is memory to work in. `is_final` says that the
 * user wants no detail after them. */
bool totals_write(const struct totals *self, bool is_final, struct frame_coder *coder, struct slots *room,
                  struct totals_bytes *out);

void totals_free(struct totals *self);
