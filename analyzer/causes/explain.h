/* Explains the waits of a trace that has been replayed and matched with `post->explains`. */
#pragma once

#include "analyzer/causes/history.h"
#include "analyzer/passes/sync.h"
#include "analyzer/result/result.h"

struct explainer;

/* Gives the result an explanation. Paths deeper than `depth`, unless that is 0, are reported as their ancestors. */
struct explainer *explainer_new(struct post *post, const struct vocabulary *vocabulary, uint32_t depth,
                                struct result *result);

/* For a timeline. It gives the histories, which will have the course of the critical path too. */
const struct inquiry *explainer_keep_critical_spans(struct explainer *self);

/* For each rank once its waits are charged. Ranks can be worked on side by side. */
void explainer_prepare_rank(struct explainer *self, uint32_t rank, const struct contexts *contexts);

/* For a rank that a follower has prepared. */
void explainer_lend_rank(struct explainer *self, uint32_t rank, struct wire *wire);

/* Then for each rank in order. `place` is its place among the selected ranks, or NONE. */
void explainer_add_rank(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                        const struct pattern_times *times);

/* Then, once the result has its findings: causes, critical path, efficiencies and endings. */
bool explainer_finish(struct explainer *self, unsigned jobs, struct error *error);

/* NULL is allowed. */
void explainer_free(struct explainer *self);
