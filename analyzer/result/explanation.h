/* Why ranks waited: all that `spur waits` adds to a result. docs/waits.md defines each figure. */
#pragma once

#include "analyzer/result/endings.h"
#include "analyzer/result/messages.h"
#include "analyzer/result/paths.h"
#include "analyzer/result/shape.h"
#include "formats/base/ticks.h"

/* Time that belongs to a call path. In the sum of those that were cut, path, rank and pattern are all NONE. */
struct entry_of_time {
    uint32_t path;
    uint32_t rank;    /* that caused it, or that waited longest; on the critical path, that has the most of it */
    uint32_t pattern; /* of a wait */
    uint32_t hidden_count;
    double ticks;
    double imbalance_ticks;      /* on the critical path */
    double ratio_to_mean;        /* of a cause: its rank's busy time there over all ranks' mean. NAN if there is none */
    struct statistic over_ranks; /* of a wait */
};

struct entries {
    VECTOR(struct entry_of_time) list;
    double total_ticks;
};

/* A part of the critical path. */
struct stint {
    struct span span;
    uint32_t location;
};

/* The times that the POP model relates. */
struct efficiency {
    char *stage; /* NULL for the run */
    double elapsed_ticks, instant_ticks, mean_useful_ticks, max_useful_ticks;
};

/* X(name, key, heading) */
#define FACTORS(X)                                                                                                     \
    X(PARALLEL, "parallel", "parallel")                                                                                \
    X(LOAD_BALANCE, "load_balance", "load balance")                                                                    \
    X(COMMUNICATION, "communication", "communication")                                                                 \
    X(SERIALISATION, "serialisation", "serialisation")                                                                 \
    X(TRANSFER, "transfer", "transfer")

enum factor {
#define X(name, key, heading) FACTOR_##name,
    FACTORS(X)
#undef X
        FACTOR_COUNT
};

struct factor_facts {
    const char *key, *heading;
};

extern const struct factor_facts factors[FACTOR_COUNT];

/* From 0 to 1, or NAN for a ratio to nothing. */
double efficiency_factor(const struct efficiency *efficiency, enum factor factor);

struct explanation {
    struct paths paths;
    uint128 time_ticks, sync_ticks, comm_ticks, mpi_other_ticks; /* of what was selected, over its ranks */
    uint128 main_work_ticks, main_sync_ticks;                    /* of their main threads. Work is compute and comm */
    struct entries waits, causes, critical_path;
    double unexplained_ticks;
    struct efficiency efficiency; /* of the selected stage, or else of the run */
    VECTOR(struct efficiency) stages;
    struct sent_messages messages;
    struct statistic collective_bytes; /* of what was selected */
    struct endings endings;            /* without places if the trace is complete */
    VECTOR(char *) sentences;          /* the opening, in plain words */
};

/* Puts the largest first, which is how the sentences need them. */
void explanation_rank(struct explanation *explanation);

/* Then cuts and sorts the lists. */
void explanation_shape(struct explanation *explanation, const struct shape *shape, uint32_t rank_count);

bool explanation_hides_some(const struct explanation *explanation);

/* Up to so many ranks, an uncut matrix is shown as one. */
enum { READABLE_MATRIX_RANKS = 8 };

void explanation_free(struct explanation *explanation);
