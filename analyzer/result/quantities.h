/* What is measured for a row, and how it adds up over calls and over ranks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/bytes.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/counters.h"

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
    X(COLLECTIVE_BYTES, "collective_bytes", UNIT_NUMBER, true)                                                         \
    X(IDLE, "idle_s", UNIT_TICKS, true)                                                                                \
    X(IO, "io_s", UNIT_TICKS, true)                                                                                    \
    X(BYTES_READ, "bytes_read", UNIT_NUMBER, true)                                                                     \
    X(BYTES_WRITTEN, "bytes_written", UNIT_NUMBER, true)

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
    X(POLLING, "polling", "polling", "in tests and probes that found nothing")                                         \
    X(SETUP, "setup", "collective set-up and I/O", "making a communicator, window or file, or in collective I/O")      \
    X(NO_PROGRESS, "no_progress", "stalled transfers", "a message stalled until its other side came back to MPI")      \
    X(ONE_SIDED, "one_sided", "one-sided epochs and locks", "for a partner's Win_post, Win_complete or Win_unlock")    \
    X(THREAD_BARRIER, "thread_barrier", "thread barriers", "in an OpenMP or pthread barrier, for the last thread")     \
    X(THREAD_WAIT, "thread_wait", "waits for threads", "for a thread's or task's end, a signal or a semaphore")        \
    X(LOCK, "lock", "locks", "for a critical section, lock or mutex that another thread held")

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

/* Extras are measured per row and rank beyond the quantities. Which there are depends on the trace's counters. */
enum extra_rule {
    EXTRA_SUM,     /* inclusive, as flops are */
    EXTRA_MAX,     /* the largest of the row's instances */
    EXTRA_SETTING, /* the last value that was set for the event in the stage */
};

struct extra {
    char *name, *unit;
    enum extra_rule rule;
    enum known_counter known; /* KNOWN_COUNTER_COUNT for the depth of recursion, and for a program's own counter */
};

/* The depth of recursion comes first, then those that spur knows in their order, then the program's own. */
struct extras {
    VECTOR(struct extra) list;
    uint32_t of_known[KNOWN_COUNTER_COUNT]; /* NONE if the trace lacks it */
    uint32_t first_own;
    /* Of the hardware. `cycles` is NONE unless flops were counted too. Those are both NONE if they are the rows' flops.
     */
    uint32_t cycles, counted_flops[2];
};

enum { RECURSION_EXTRA = 0 };

/* Starts the list. */
void extras_init(struct extras *extras);

/* Both give the index. Known ones must be added in their order, and before any other. */
uint32_t extras_add_known(struct extras *extras, enum known_counter known);
uint32_t extras_add_own(struct extras *extras, const char *name, const char *unit);

void extras_free(struct extras *extras);

/* How the times of a row's instances are distributed: exact extremes, and a histogram that merges by adding. Each power
 * of two has 16 bins, so the middle of a bin is within 1/32 of any time in it. Times below 32 ticks are exact. */
#define SPREAD_RELATIVE_ERROR (1.0 / 32)

struct instant {
    uint64_t ticks;
    uint32_t location;
};

/* All zeroes is empty. `bins` is `bin_count` words to whoever copies it. Free it to release the spread.
 *
 * Most call paths have few instances, whose times can lie hundreds of bins apart. So the words are at first a list of
 * the bins in use, and only with more instances do they become the counts of a range of bins. */
struct spread {
    uint64_t *bins;
    uint16_t range_start; /* beyond all bins while they are a list */
    uint16_t bin_count;
    uint16_t thread_count; /* of those whose instances a context has. It is not merged */
    bool has_instances;
    bool has_folds; /* of polls, whose single times are not known */
    uint64_t shortest_ticks, longest_ticks;
    struct instant longest_began;
};

/* A double starts with its exponent and then the bits below its highest. Converting is quicker than counting zeroes. */
static inline unsigned spread_bin(uint64_t ticks) {
    if (__builtin_expect(ticks - 16 < (uint64_t)1 << 52, 1))
        return (unsigned)(bits_of_double((double)(int64_t)ticks) >> 48) - 16 * (1023 + 3);
    unsigned shift = 59 - (unsigned)__builtin_clzll(ticks | 16);
    return 16 * shift + (unsigned)(ticks >> shift);
}

enum { SPREAD_BINS = 976 };

/* The counts of the bins from the first to the last that is in use. */
struct histogram {
    unsigned first_bin, bin_count;
    uint64_t counts[SPREAD_BINS];
};

void spread_histogram(const struct spread *spread, struct histogram *histogram);

/* A bin ends where the next starts. */
double spread_bin_start_ticks(unsigned bin);

void spread_count(struct spread *spread, unsigned bin, uint64_t count);
void spread_note_extremes(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began);

static inline void spread_add(struct spread *spread, uint64_t ticks, struct instant began) {
    unsigned bin = spread_bin(ticks);
    if (__builtin_expect(bin - spread->range_start < spread->bin_count, 1))
        spread->bins[bin - spread->range_start]++;
    else
        spread_count(spread, bin, 1);
    if (__builtin_expect(ticks < spread->shortest_ticks || ticks >= spread->longest_ticks, 0))
        spread_note_extremes(spread, ticks, ticks, began);
}

static inline bool spread_has_several_threads(const struct spread *spread) {
    return spread->thread_count > 1;
}

void spread_add_fold(struct spread *spread, uint64_t shortest_ticks, uint64_t longest_ticks, struct instant began);
void spread_merge(struct spread *sum, const struct spread *more);

/* The smallest time that at least that percentage of the instances do not exceed. NAN if it is not known. */
double spread_percentile_ticks(const struct spread *spread, unsigned percent);
