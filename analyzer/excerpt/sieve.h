/* A cursor that gives what is kept of one location. sieve.c follows time and regions, and sieve_mpi.c judges MPI's
 * records. */
#pragma once

#include "analyzer/excerpt/ledger.h"

enum sieve_run { SIEVE_FINDS_SPANS, SIEVE_FINDS_ENDS, SIEVE_GIVES_RECORDS };

struct counted {
    double total, skipped; /* its last value, and how much of that came outside the kept time */
};

struct sieve {
    struct cursor cursor;
    const struct cutting *cutting;
    enum sieve_run run;
    uint32_t location, rank;
    struct survey *survey;
    struct cursor *source;
    VECTOR(struct record) ready;
    size_t given;
    uint64_t given_ticks;

    struct span window;
    const struct spans *followed; /* the main thread's, in another thread where a stage is selected; else NULL */
    size_t next_followed;
    uint64_t now_ticks;
    bool has_begun, is_inside, in_program;
    VECTOR(uint32_t) open;
    uint32_t own_stage; /* the innermost, or NONE */

    VECTOR(struct record) carried; /* came outside, and still hold inside */
    struct map carried_settings;
    struct counted *counters;
    uint32_t last_context, step_counter; /* NONE until there is one */

    size_t mpi_depth;
    uint64_t call_ticks;
    bool call_is_kept;
    struct map tears_taken;
    struct ledger *ledger;
    uint32_t note_count;
};

/* The first two runs only fill the survey, and only the second has a ledger. To find a thread's spans, those of its
 * main thread must be known. */
struct cursor *sieve_open(const struct cutting *cutting, uint32_t location, enum sieve_run run, struct ledger *ledger);

/* Whether a record with a communicator, a request, a window or a file is kept. It gives the record its new peer. */
bool sieve_keeps_mpi(struct sieve *self, struct record *record);

/* The same for a record that holds from then on, wherever it lies. */
bool sieve_keeps_peer(const struct sieve *self, struct record *record);
