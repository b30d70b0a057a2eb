/* What is known of a trace while it is cut. Locations and ranks are those of the source. */
#pragma once

#include "analyzer/excerpt/excerpt.h"
#include "analyzer/match/operation.h"
#include "analyzer/replay/vocabulary.h"

struct spans {
    VECTOR(struct span) list;
};

/* What the trial runs of a location's sieve find. */
struct survey {
    struct spans kept;
    VECTOR(bool) completes; /* for each receive or collective that starts in those: whether its end is kept too */
    uint64_t foreign_records;
};

struct cutting {
    struct excerpt excerpt;
    const struct trace *source;
    struct extras extras;
    struct vocabulary vocabulary;
    uint32_t stage;                      /* or NONE */
    struct span *windows;                /* by rank */
    struct survey *surveys;              /* by location */
    uint32_t *new_ranks, *new_locations; /* NONE for those that are left out */
    uint32_t *old_locations;
    struct map new_peers; /* by group and rank: its place in what is left of the group */
    struct map torn;      /* by end_key: how many such records are to be left out */
    struct spool spool;
};

/* Fills the excerpt's definitions, which borrow most of the source's, and the three kinds of numbers. */
void cut_definitions(struct cutting *self, const bool *ranks);
void free_cut_definitions(struct cutting *self);

enum end_kind { END_SEND, END_RECEIVE, END_COLLECTIVE, END_FENCE };

/* One end of a message or collective, in terms that both the matcher and the sieve have. */
struct end {
    uint64_t call_ticks; /* when its MPI call began; outside one, its own time */
    uint32_t location, kind;
    uint32_t communicator, peer_rank, tag; /* the last two are 0 in a collective */
};

uint64_t end_key(struct end end);

/* Fills `torn` and the arrows, once the surveys have their spans. */
struct observer observe_tears(struct cutting *self);

enum sieve_run { SIEVE_FINDS_SPANS, SIEVE_FINDS_ENDS, SIEVE_GIVES_RECORDS };

/* The first two runs only fill the survey. To find a thread's spans, those of its main thread must be known. */
struct cursor *sieve_open(const struct cutting *cutting, uint32_t location, enum sieve_run run);
