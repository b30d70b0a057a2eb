/* Divides a cause's cost, and a path's time on the critical path, among functions. Both are worked out from exact times
 * first. The observations in the same intervals then say only in what proportions. */
#pragma once

#include "analyzer/passes/waits.h"

/* How many of a history's observations lie before that time. It is quick if that is about `near`. */
uint64_t observations_before(struct reader *observations, uint64_t ticks, uint64_t near);

/* What the observations of one track in one interval add to the figures of a rank. */
struct charge {
    struct span interval;
    uint32_t rank, site;
    enum figure_kind kind;
    double rate;         /* for each of their ticks. It is negative on the track that waited */
    double direct_rate;  /* the part of it that is not passed on */
    double earlier_rate; /* at which the same observations may have been charged before */
    /* Of a cost, by twice the path: only those count in which the first has more. */
    const uint64_t *culprit_ticks, *own_ticks;
    bool ignores_samples; /* the other track has none to hold them against */
};

/* The reader's `next` stays near the last interval. */
void charge_observations(struct piece *piece, struct reader *observations, const struct charge *charge);

/* Of one path of the charge's rank. It is no estimate. */
void charge_cost(struct piece *piece, const struct charge *charge, uint32_t path, uint64_t excess_ticks);

/* A track's history in a piece, for spans that are near each other. */
struct track_reader {
    uint32_t track;
    struct reader segments, observations;
    struct boundary at;
};

struct track_reader track_reader_open(const struct piece_track *own, bool at_end);
void track_reader_close(struct track_reader *self);

/* Adds all that the track did in the span to the figures of that kind, so many times. Gives its part in the window. */
struct span charge_time(struct piece *piece, struct track_reader *track, struct span span, enum figure_kind kind,
                        uint64_t times);

/* Empties the piece's, and gives them in the order of their ranks. */
struct stream *take_code_figures(struct piece *piece);

/* A function's part of the time of one path and rank. */
struct code_share {
    uint32_t frame; /* NONE for the rest. Of a function's samples, the line that has the most */
    uint32_t site;  /* as in a figure: the one with the most */
    bool is_sampled;
    double ticks, margin_ticks, site_ticks;
};

struct code_shares {
    VECTOR(struct code_share) list;
};

/* The order that divide_among_code needs, for qsort_r with the code. It comes by path, kind and site first. */
int compare_code_figures(const void *left, const void *right, void *code);

/* Of the figures of one rank, path and kind. The shares add up to `ticks`. */
void divide_among_code(const struct code *code, const struct code_figure *figures, size_t count, double ticks,
                       double queued_share, struct code_shares *shares);
