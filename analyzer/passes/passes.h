/* The passes that a command may ask for besides rows and waits. Each takes part in the one read as a listener. Their
 * `finish` is called by all processes together, and their `merge` by the leader. */
#pragma once

#include "analyzer/passes/waits.h"
#include "analyzer/result/samples.h"
#include "analyzer/result/steps.h"

/* How many ranks' own values each of the result's statistics keeps. */
static inline uint32_t kept_ranks(const struct result *result) {
    return result->per_rank ? result->rank_count : 0;
}

/* The frame that an estimate counts for, or NONE. */
static inline uint32_t code_of_estimate(const struct code *code, const struct estimate *estimate) {
    return estimate->samples ? code_user(code, code->contexts[estimate->place].frame) : estimate->place;
}

/* For each selected rank in order, with its waits in its contexts. */
void code_tables_add_rank(struct result *result, const struct replay *replay, const struct contexts *contexts,
                          uint32_t place);
void io_tables_add_rank(struct result *result, const struct replay *replay, const struct contexts *contexts,
                        uint32_t place);

/* After the last rank, and before the tables are cut. */
void code_tables_note_doubts(struct result *result, const struct replay *replay);

/* Warns if a timer took the samples, and threads were without a core for much of the time that they had one. */
void note_skew(struct findings *findings, const struct definitions *definitions, double queued_share);

/* Adds up what the passes over waits found, by call path and rank. */
struct explainer;

/* Paths deeper than `depth`, unless that is 0, are reported as their ancestors. */
struct explainer *explainer_new(struct waiting *waiting, uint32_t depth, struct result *result);

/* For each rank in order, with its waits in its contexts. `place` is its place among the selected ranks, or NONE. */
void explainer_add_rank(struct explainer *self, uint32_t rank, uint32_t place, const struct contexts *contexts,
                        const struct rank_waits *waits);

/* Then, once the result has its findings. It frees the explainer. */
void explainer_finish(struct explainer *self);

/* What the ends of an incomplete trace say: where the threads were, who is blocked on whom, and the cycles. */
void find_hangs(const struct linking *linking, struct endings *endings);

/* Counts the records of every location, also of those that are not replayed. The caller frees `by_location`. */
struct listener count_records(const struct definitions *definitions, struct census *census);

/* The same by itself. */
void take_census(const struct trace *trace, unsigned jobs, struct census *census);

/* Finds the place of each problem. What the result counts and this cannot place is unlisted, so the check never passes
 * a trace that the summary doubts. */
struct check;
struct check *check_begin(struct replay *replay, struct observer *observer);
void check_end(struct check *self, const struct findings *findings, struct problems *all);

/* Splits the ranks' time by step. Its merge follows the events with the most self time. */
struct stepping;
struct stepping *stepping_begin(struct replay *replay);

/* Without a window, the selection is settled, and must name steps that there are. With one, it takes the steps that lie
 * wholly in that, and that are selected if any are. Of steps on both sides of a time with only totals it takes the
 * later, which the selection and `folded` then say. */
bool stepping_finish(struct stepping *self, struct selection *selection, struct folded_part *folded,
                     const struct span *window, struct error *error);
void stepping_merge(struct stepping *self, size_t event_count, struct steps *steps);
void stepping_free(struct stepping *self);

/* Tallies the samples in the scope that lie inside the event or stage of the replay's `needs`. */
struct sampling;
struct sampling *sampling_begin(struct replay *replay);
void sampling_finish(struct sampling *self);

/* The samples have their query. The result gains findings. */
void sampling_merge(struct sampling *self, struct result *result, struct samples *samples);
void sampling_free(struct sampling *self);

/* placement.c. On the leader, after the replay. */
void find_placement(const struct replay *replay, struct placement *placement);
