/* Turns one host's ticks into the trace's ticks, by OTF2's rule: the offset is known at a few instants, and is
 * interpolated between them and extrapolated outside. With fewer than two instants, times stay as they are. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "formats/base/ticks.h"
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

/* The straight part of a map that holds for `tick_count` times from `first_ticks`. All zeroes holds for none. */
struct clock_line {
    uint64_t first_ticks, tick_count;
    struct clock_offset from;
    double slope;
};

struct clock_line clock_map_line_at(const struct clock_map *map, uint64_t ticks);

/* The same as `clock_map_apply`, for many times in order and a map that changes them. Start with a line of zeroes. */
static inline uint64_t clock_map_apply_near(const struct clock_map *map, struct clock_line *line, uint64_t ticks) {
    if (__builtin_expect(ticks - line->first_ticks >= line->tick_count, 0))
        *line = clock_map_line_at(map, ticks);
    double drift = line->slope * (double)(int64_t)(ticks - line->from.time_ticks);
    return ticks + (uint64_t)line->from.offset_ticks + (uint64_t)llrint(drift);
}

/* For a location's `folded`, whose end may stand for no time. It is never empty. */
static inline struct span folded_span_on(const struct clock_map *map, struct span span) {
    uint64_t from_ticks = clock_map_apply(map, span.from_ticks);
    uint64_t to_ticks = span.to_ticks == UINT64_MAX ? UINT64_MAX : clock_map_apply(map, span.to_ticks);
    return (struct span){from_ticks, later(to_ticks, from_ticks + (from_ticks < UINT64_MAX))};
}
