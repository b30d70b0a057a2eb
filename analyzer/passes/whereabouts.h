/* Which events and stages a thread is in, at moments that never go back. It is much cheaper than a replay. */
#pragma once

#include "analyzer/replay/vocabulary.h"
#include "formats/model/trace.h"

struct whereabouts {
    const struct vocabulary *vocabulary;
    struct cursor *cursor; /* NULL for a thread without records */
    size_t at, count;
    struct record records[CURSOR_BATCH];
    VECTOR(struct region_meaning) open;
};

/* The location may be NONE. */
void whereabouts_begin(struct whereabouts *self, const struct trace *trace, const struct vocabulary *vocabulary,
                       uint32_t location);
void whereabouts_advance(struct whereabouts *self, uint64_t ticks);

/* The innermost stage, or NONE. */
uint32_t whereabouts_stage(const struct whereabouts *self);

/* Either may be NONE. */
bool whereabouts_hold(const struct whereabouts *self, uint32_t event, uint32_t stage);

/* Reads on until they do, or to the end. Only `whereabouts_end` may follow. */
bool whereabouts_will_hold(struct whereabouts *self, uint32_t event, uint32_t stage);

void whereabouts_end(struct whereabouts *self);
