/* How the times of a row's instances are distributed: exact extremes, and a histogram that merges by adding. Each power
 * of two has 16 bins, so the middle of a bin is within 1/32 of any time in it. Times below 32 ticks are exact. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SPREAD_RELATIVE_ERROR (1.0 / 32)

struct instant {
    uint64_t ticks;
    uint32_t location;
};

/* All zeroes is empty. Free `bins` to release it. */
struct spread {
    uint64_t *bins;
    uint16_t first_bin, bin_count;
    uint16_t threads; /* a bit for each that added an instance. It is not merged */
    bool has_instances;
    bool has_folds; /* of polls, whose single times are not known */
    uint64_t shortest_ticks, longest_ticks;
    struct instant longest_began;
};

static inline unsigned spread_bin(uint64_t ticks) {
    unsigned shift = 59 - (unsigned)__builtin_clzll(ticks | 16);
    return 16 * shift + (unsigned)(ticks >> shift);
}

static inline uint64_t spread_count_in(const struct spread *spread, unsigned bin) {
    return bin - spread->first_bin < spread->bin_count ? spread->bins[bin - spread->first_bin] : 0;
}

/* A bin ends where the next starts. */
double spread_bin_start_ticks(unsigned bin);

void spread_widen(struct spread *spread, unsigned bin);
void spread_note_extremes(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began);

static inline void spread_add(struct spread *spread, uint64_t ticks, struct instant began) {
    unsigned bin = spread_bin(ticks);
    if (__builtin_expect(bin - spread->first_bin >= spread->bin_count, 0))
        spread_widen(spread, bin);
    spread->bins[bin - spread->first_bin]++;
    spread->threads |= (uint16_t)(1U << began.location % 16);
    if (__builtin_expect(ticks < spread->shortest_ticks || ticks >= spread->longest_ticks, 0))
        spread_note_extremes(spread, ticks, ticks, began);
}

static inline bool spread_has_several_threads(const struct spread *spread) {
    return spread->threads & (spread->threads - 1);
}

void spread_add_fold(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began);
void spread_merge(struct spread *sum, const struct spread *more);

/* The smallest time that at least that percentage of the instances do not exceed. NAN if it is not known. */
double spread_percentile_ticks(const struct spread *spread, unsigned percent);
