/* The one walker that rebuilds stacks: it takes a track's records, and adds time, flops and calls to its contexts. */
#pragma once

#include "analyzer/replay/operations.h"

/* The first time that a track has a finding, and how often it has. */
struct note {
    uint64_t ticks, count;
    enum finding_kind kind;
    uint32_t number; /* settles ties, once the rank's notes are together */
    char *example;
};

/* What a track leaves for its rank. Start with zeroes. */
struct track_result {
    struct contexts contexts;
    struct stream *saved_contexts; /* in their place, while the rank's other tracks are replayed */
    struct stream *entries;        /* of `struct mpi_entry`, unless they went to the rank's operations at once */
    struct settings settings;
    VECTOR(struct note) notes;
    VECTOR(struct slice_figures) slices;
    uint64_t first_ticks, last_ticks, flush_ticks, step_count;
    struct outcome outcome;
    uint64_t outcome_ticks;
    struct track_facts device_facts; /* nothing is linked to a device */
    bool has_records, has_aborted, has_petsc;
    bool has_counts; /* the program counted flops or the like */
};

struct track;

/* It takes over `operations`, which is NULL if entries are to be kept. A thread other than the main one needs the main
 * one's changes. */
struct track *track_open(struct replay *replay, uint32_t location, struct operations *operations,
                         struct track_result *result);

/* Replays all that its cursor gives. Where the trace is followed, call it again after that has grown. False if a limit
 * is passed, or the store fails. */
bool track_advance(struct track *self, struct error *error);

void tell_listeners(const struct listener *listeners, size_t listener_count, uint32_t location,
                    const struct cursor *cursor, const struct record *records, size_t count);

/* Closes what is still open, and frees the track. NULL is allowed. */
void track_close(struct track *self);
