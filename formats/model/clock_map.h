/* Turns one host's ticks into the trace's ticks, by OTF2's rule: the offset is known at a few instants, and is
 * interpolated between them and extrapolated outside. With fewer than two instants, times stay as they are. */
#pragma once

#include <stdint.h>

#include "formats/base/vector.h"

struct clock_offset {
    uint64_t time_ticks; /* increasing from one to the next */
    int64_t offset_ticks;
};

struct clock_map {
    VECTOR(struct clock_offset) offsets;
};

static inline bool clock_map_changes_times(const struct clock_map *map) {
    return map->offsets.count >= 2;
}

uint64_t clock_map_apply(const struct clock_map *map, uint64_t ticks);
