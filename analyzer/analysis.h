/* An analysis of one kind of location, while it is under way. phases.c has what every worker does for its own ranks,
 * and merging.c what the leader does for all. */
#pragma once

#include "analyzer/analyze.h"
#include "analyzer/causes/explain.h"
#include "analyzer/match/early.h"
#include "analyzer/passes/labels.h"
#include "analyzer/pictures/arrows.h"
#include "analyzer/pictures/painter.h"
#include "analyzer/selection.h"

struct rank_work {
    struct merge *merge; /* until its replay ends */
    struct replayed replayed;
    struct settings settings;
    struct stream *shelved_times; /* in a team, until it is merged */
    uint32_t place;               /* among the selected ranks, or NONE */
    /* From a task until it is merged. */
    struct contexts contexts;
    struct pattern_times *times;
    struct rank_rows tree, table;
};

struct analysis {
    const struct trace *trace;
    const struct analysis_options *options;
    struct vocabulary *vocabulary;
    struct scope scope;
    struct focus focus;
    enum location_kind kind;
    struct post post;
    struct early early;
    struct rank_work *ranks;
    pthread_mutex_t lock; /* of the result's matching */
    bool is_whole, has_events, has_mpi;
    uint32_t longest_rank; /* of those that are selected */
    uint64_t longest_ticks;
    struct result *result;
    struct profile *profile;
    struct explainer *explainer;
    struct labels labels;
    struct profile uncut;
    struct choice tree_choice, table_choice;
    struct painter painter;
    struct arrow_picker picker;
    const struct inquiry *drawn; /* NULL without pictures */
};

void analysis_begin(struct analysis *self);
void analysis_end(struct analysis *self);

/* Replays and matches. A team also charges the waits, and leaves the leader with a loan of all that it merges. */
bool analysis_match(struct analysis *self, struct error *error);

/* Fills the rank's contexts and times, with its waits in them. */
bool analysis_take_rank(struct analysis *self, uint32_t rank, struct error *error);

/* Fills the profile, the explanation and the pictures. */
bool analysis_merge(struct analysis *self, struct error *error);

void rank_work_release(struct rank_work *work);
