/* What is known of a trace while it is cut. Locations and ranks are those of the source. */
#pragma once

#include "analyzer/excerpt/excerpt.h"
#include "analyzer/replay/vocabulary.h"

/* The matcher knows only times, while a stage's edge also has a place among records of one time. The last two members
 * let both judge a call alike. */
struct kept_span {
    struct span span;
    uint64_t calls_from_ticks; /* its start, or a tick later if a call began at that time but before it */
    bool holds_end;            /* the records at its end that complete a call are in it */
};

/* What is kept of one location. */
struct kept {
    uint64_t last_ticks; /* as far as it was read */
    VECTOR(struct kept_span) spans;
    VECTOR(bool) requests; /* for each record of a request in the window */
    uint64_t foreign_records;
};

struct cutting {
    struct excerpt excerpt;
    const struct trace *source;
    struct extras extras;
    struct vocabulary vocabulary;
    uint32_t stage;    /* or NONE */
    bool *has_threads; /* by rank */
    bool ends_with_step;
    bool keeps_epochs;                   /* they pair up by their order, which holds only from the start of the run */
    struct span *windows;                /* by rank */
    struct kept *kept;                   /* by location */
    uint32_t *new_ranks, *new_locations; /* NONE for those that are left out */
    uint32_t *old_locations;
    struct map first_sides; /* see peer_group */
    struct map new_peers;   /* by group and rank: its place in what is left of the group */
    struct map crossings;   /* by a hash of an end: how many such records are to be left out */
    struct store store;
};

enum end_kind { END_SEND, END_RECEIVE, END_COLLECTIVE, END_FENCE, END_FILE };

/* One end of a message or collective, in terms that both the matcher and the cursor have. */
struct end {
    uint64_t call_ticks; /* when its MPI call began; outside one, its own time */
    uint32_t location, kind;
    uint32_t communicator, peer_rank, tag; /* the last two are 0 in a collective */
    /* Of a completed request: when the call that started it began, if that is kept. Else call_ticks. */
    uint64_t start_ticks;
};

/* The span of a call that begins then; NULL if its records are not kept. */
const struct kept_span *span_of_call(const struct cutting *self, uint32_t location, uint64_t ticks);

/* Whether to leave out a record of that end. `taken` counts those that were, since several may be alike. */
bool take_crossing(const struct cutting *self, struct map *taken, struct end end);

/* Fills `crossings` and the arrows, once the spans are found. */
struct observer observe_crossings(struct cutting *self);

/* Reads a location to find the spans of the selected stage. Those of its main thread must be known. */
void find_stage_spans(const struct cutting *self, uint32_t location);

/* Reads a rank to find the records of requests that are kept. The crossings must be known. */
void find_kept_requests(const struct cutting *self, uint32_t rank);

struct cursor *open_kept_records(const struct cutting *self, uint32_t location);
