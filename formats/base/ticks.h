/* Comparing times, and cutting them to a span. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t earlier(uint64_t left_ticks, uint64_t right_ticks) {
    return left_ticks < right_ticks ? left_ticks : right_ticks;
}

static inline uint64_t later(uint64_t left_ticks, uint64_t right_ticks) {
    return left_ticks > right_ticks ? left_ticks : right_ticks;
}

/* It holds its beginning, and not its end. */
struct span {
    uint64_t from_ticks, to_ticks;
};

#define ALL_TIME ((struct span){0, UINT64_MAX})

static inline bool span_holds(struct span span, uint64_t ticks) {
    return ticks >= span.from_ticks && ticks < span.to_ticks;
}

static inline uint64_t span_clamp(struct span span, uint64_t ticks) {
    return earlier(later(ticks, span.from_ticks), span.to_ticks);
}

/* How much of the time from `begin_ticks` to `end_ticks`, which is not before it, lies in the span. */
static inline uint64_t span_overlap(struct span span, uint64_t begin_ticks, uint64_t end_ticks) {
    return span_clamp(span, end_ticks) - span_clamp(span, begin_ticks);
}
