/* What is measured per row and rank; docs/metrics.md defines each. To add one, add it here and in the pass that
 * computes it. Merging, JSON and CSV follow from the table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum unit { UNIT_NUMBER, UNIT_TICKS, UNIT_TICKS_SQUARED, UNIT_REAL };

/* X(name, key, unit, inclusive). An inclusive quantity of a call path holds that of all paths below it. */
#define QUANTITIES(X)                                                                                                  \
    X(CALLS, "count", UNIT_NUMBER, false)                                                                              \
    X(TIME, "time_s", UNIT_TICKS, true)                                                                                \
    X(SELF, "self_s", UNIT_TICKS, false)                                                                               \
    X(TIME2, "time2_s2", UNIT_TICKS_SQUARED, false)                                                                    \
    X(FLOPS, "flops", UNIT_REAL, true)                                                                                 \
    X(FLOPS2, "flops2", UNIT_REAL, false)                                                                              \
    X(SENDS, "sends", UNIT_NUMBER, true)                                                                               \
    X(RECVS, "recvs", UNIT_NUMBER, true)                                                                               \
    X(BYTES_SENT, "bytes_sent", UNIT_NUMBER, true)                                                                     \
    X(BYTES_RECEIVED, "bytes_received", UNIT_NUMBER, true)                                                             \
    X(COLLECTIVES, "collectives", UNIT_NUMBER, true)                                                                   \
    X(REDUCTIONS, "reductions", UNIT_NUMBER, true)                                                                     \
    X(COMPUTE, "compute_s", UNIT_TICKS, true)                                                                          \
    X(COMM, "comm_s", UNIT_TICKS, true)                                                                                \
    X(SYNC, "sync_s", UNIT_TICKS, true)                                                                                \
    X(MPI_OTHER, "mpi_other_s", UNIT_TICKS, true)                                                                      \
    X(UNFINISHED, "unfinished", UNIT_NUMBER, false)                                                                    \
    X(THROTTLED, "throttled", UNIT_NUMBER, false)                                                                      \
    X(COLLECTIVE_BYTES, "collective_bytes", UNIT_NUMBER, true)

enum quantity {
#define X(name, key, unit, inclusive) QUANTITY_##name,
    QUANTITIES(X)
#undef X
        QUANTITY_COUNT
};

/* X(name, key, text, meaning): the kinds of wait that make up `sync`. */
#define PATTERNS(X)                                                                                                    \
    X(LATE_SENDER, "late_sender", "late senders", "a receive or probe came before its send")                           \
    X(LATE_RECEIVER, "late_receiver", "late receivers", "a send was held until its receive was posted")                \
    X(BARRIER, "barrier", "barriers", "in a barrier or fence, for the last to arrive")                                 \
    X(NXN, "nxn", "all-to-all collectives", "in Allreduce, Alltoall and the like, for the last to arrive")             \
    X(LATE_BROADCAST, "late_broadcast", "late broadcasts", "in Bcast or Scatter, for the root")                        \
    X(EARLY_REDUCE, "early_reduce", "reductions to a root", "the root of Reduce or Gather, for the others")            \
    X(EARLY_SCAN, "early_scan", "scans", "in Scan or Exscan, for lower ranks")                                         \
    X(FINALIZE, "finalize", "MPI_Finalize", "in MPI_Finalize, for the last to arrive")                                 \
    X(POLLING, "polling", "polling", "in tests and probes that found nothing")

enum pattern {
#define X(name, key, text, meaning) PATTERN_##name,
    PATTERNS(X)
#undef X
        PATTERN_COUNT
};

typedef unsigned __int128 uint128;

/* Whole numbers add up exactly, in any order. Only UNIT_REAL uses `real`. */
union amount {
    uint128 whole;
    double real;
};

struct quantity_facts {
    const char *key;
    enum unit unit;
    bool inclusive;
};

struct pattern_facts {
    const char *name, *key, *text, *meaning;
};

extern const struct quantity_facts quantities[QUANTITY_COUNT];
extern const struct pattern_facts patterns[PATTERN_COUNT];

static inline void amount_add(union amount *sum, union amount more, enum unit unit) {
    if (unit == UNIT_REAL)
        sum->real += more.real;
    else
        sum->whole += more.whole;
}

/* The sum of the squared distances of so many numbers from their mean. */
long double squared_deviations(uint128 count, uint128 sum, uint128 sum_of_squares);

/* One quantity over all ranks. A rank that lacks the row counts as 0. */
struct statistic {
    union amount min, max, sum;
    union amount *per_rank; /* NULL unless asked for */
    uint32_t max_rank;      /* the lowest, if several tie */
    uint32_t ranks_seen;
};

/* Ranks must come in order. `rank_count` is 0 unless each rank's value is to be kept. */
void statistic_add(struct statistic *statistic, enum unit unit, uint32_t rank, union amount value, uint32_t rank_count);
void statistic_finish(struct statistic *statistic, enum unit unit, uint32_t rank_count);
