/* Which functions a tree shows between an event and the calls or samples inside it. */
#pragma once

#include "analyzer/replay/contexts.h"

/* It borrows the vocabulary and the contexts. */
struct tree_frames {
    const struct vocabulary *vocabulary;
    const struct context *contexts;
    uint32_t *callers;     /* by context: the frame from which it was entered, or NONE */
    VECTOR(uint32_t) list; /* what was listed last, from the innermost frame outward */
};

void tree_frames_init(struct tree_frames *self, const struct vocabulary *vocabulary, const struct contexts *contexts,
                      bool with_functions);
void tree_frames_free(struct tree_frames *self);

/* Both list frames, and give their number: from that one out to the context, and from a context out to its parent. */
size_t frames_inside(struct tree_frames *self, uint32_t context, uint32_t frame);
size_t frames_above(struct tree_frames *self, uint32_t context);
