/* What a slice of totals (formats/model/tallies.h) gives to a window of time. Nothing says when in the slice anything
 * happened, so a window gets as much of each sum as it has of the slice's time. */
#pragma once

#include "formats/base/ticks.h"
#include "formats/model/tallies.h"

/* Of a slice, the part that counts. */
struct slice_part {
    uint64_t part, whole;
};

static inline struct slice_part part_of_slice(struct span slice, struct span window) {
    if (slice.to_ticks <= slice.from_ticks)
        return (struct slice_part){span_holds(window, slice.from_ticks), 1};
    return (struct slice_part){span_overlap(window, slice.from_ticks, slice.to_ticks),
                               slice.to_ticks - slice.from_ticks};
}

static inline double share_of_part(struct slice_part portion) {
    return (double)portion.part / (double)portion.whole;
}

static inline uint64_t prorated(struct slice_part portion, uint64_t amount) {
    return (uint64_t)(((unsigned __int128)amount * portion.part + portion.whole / 2) / portion.whole);
}

/* For a pass that reads only the records that TALLY_REPEATS multiplies. All zeroes is outside all slices. */
struct repeats {
    struct span slice;
    uint64_t count; /* that the next such record stands for, or 0 if it is a real one */
};

static inline void repeats_see(struct repeats *self, const struct record *tally) {
    if (tally->code == TALLY_SLICE)
        self->slice =
            (struct span){tally->time_ticks, tally->time_ticks + earlier(tally->bytes, UINT64_MAX - tally->time_ticks)};
    self->count = tally->code == TALLY_REPEATS ? tally->bytes : 0;
}
