/* The efficiencies of the POP model, which are summed rank by rank. */
#pragma once

#include "analyzer/passes/passes.h"

struct efficiencies {
    const struct waiting *waiting;
    struct explanation *explanation;
    uint64_t *left_ticks; /* by stage: the figures of FIGURE_STAGE_LEFT of the rank that is added next */
    struct efficiency run, *stages;
    uint32_t counted_ranks;
    uint64_t counted_threads; /* of those ranks */
    bool has_threads;
};

struct efficiencies efficiencies_new(const struct waiting *waiting, struct explanation *explanation);

/* `end_ticks` is when the rank ends on an instant network. */
void efficiencies_add_rank(struct efficiencies *self, uint32_t rank, const struct rank_waits *waits,
                           uint64_t end_ticks);

/* Puts them into the explanation, and frees the sums. */
void efficiencies_finish(struct efficiencies *self);
