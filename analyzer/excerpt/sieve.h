/* A cursor that gives what is kept of one location. sieve.c follows time and regions, and sieve_mpi.c judges MPI's
 * records. */
#pragma once

#include "analyzer/excerpt/cutting.h"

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
    uint32_t last_context;

    size_t mpi_depth;
    uint64_t call_ticks;
    bool call_is_kept;
    struct map requests, tears_taken;
    uint32_t start_count, blocking_start;
};

/* Whether a record with a communicator, a request, a window or a file is kept. It gives the record its new peer. */
bool sieve_keeps_mpi(struct sieve *self, struct record *record);

/* The same for a record that holds from then on, wherever it lies. */
bool sieve_keeps_peer(const struct sieve *self, struct record *record);
