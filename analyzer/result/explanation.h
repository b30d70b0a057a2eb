/* Why ranks waited: all that `spur waits` adds to a result. docs/waits.md defines each figure. */
#pragma once

#include "analyzer/result/code.h"
#include "analyzer/result/endings.h"
#include "analyzer/result/rows.h"
#include "formats/base/map.h"
#include "formats/base/ticks.h"
#include "formats/base/vector.h"
#include "formats/model/region.h"

/* Call paths are numbered alike for all ranks. The first is the root, which has no name: it is the time outside all
 * events. */
struct path {
    uint32_t parent, depth, key;
    uint32_t shortcut; /* an ancestor, chosen so that any other is reached in a logarithmic number of steps */
    const char *name;
    bool is_call; /* of MPI, of a thread runtime or on a file */
    bool is_io;
    enum region_kind kind;
    uint32_t frame; /* with `is_io`: the user's, which makes the call; or NONE */
};

/* All zeroes is empty. */
struct paths {
    VECTOR(struct path) list;
    struct map by_key;
    struct names names;
};

enum { ROOT_PATH = 0 };

#define OUTSIDE_NAME "(outside all events)"

/* Of the gap between the threads of a shared track, only the next one's start can hold anything up. */
#define STARTING_NAME "(thread starting)"

/* Gives the number of the new path, which is an event. The parent of the root is NONE. The name is copied. */
uint32_t paths_add(struct paths *paths, uint32_t parent, uint32_t key, const char *name);

/* The path's ancestor at that depth, or itself if it is not that deep. */
uint32_t path_ancestor(const struct paths *paths, uint32_t path, uint32_t depth);

/* Its last names, at most `most`, as "a > b". The caller frees it. */
char *path_text(const struct paths *paths, uint32_t path, uint32_t most);

/* By names, from the root down. */
int paths_compare(const struct paths *paths, uint32_t left, uint32_t right);

void paths_free(struct paths *paths);

struct volume {
    uint64_t messages, bytes;
};

/* Between two ranks of the trace. */
struct flow {
    uint32_t from, to;
    struct volume volume;
};

/* One message, from the start of the call that sent it to the end of the call that completed its receive. */
struct arrow {
    uint64_t sent_ticks, received_ticks;
    uint32_t from, to; /* locations */
};

/* Class 0 is the empty messages, and class k those from 2^(k-1) to 2^k - 1 bytes. */
enum { SIZE_CLASS_COUNT = 65 };

static inline uint64_t size_class_min_bytes(unsigned size_class) {
    return size_class == 0 ? 0 : (uint64_t)1 << (size_class - 1);
}

static inline uint64_t size_class_max_bytes(unsigned size_class) {
    return size_class == 0 ? 0 : 2 * size_class_min_bytes(size_class) - 1;
}

/* Of one rank, or of all. All zeroes is empty. */
struct sent_messages {
    VECTOR(struct flow) flows;
    struct map by_receiver; /* of one rank */
    struct volume sizes[SIZE_CLASS_COUNT];
    struct volume total;
    struct volume hidden; /* of the flows that were cut */
    size_t hidden_count;
    bool is_cut; /* and so in the order of bytes */
};

/* `step` is 1, or -1 to take a message back. The receiver is NONE if it is not known. */
void sent_messages_count(struct sent_messages *own, uint32_t receiver, uint64_t bytes, int64_t step);

/* Ranks must come in order. The flows are then in the order of their senders and receivers. */
void sent_messages_merge(struct sent_messages *all, struct sent_messages *own, uint32_t rank);

/* Keeps the `top` flows with the most bytes (0 for all) that have that percentage of all bytes, the largest first. */
void sent_messages_cut(struct sent_messages *all, size_t top, double min_percent);

void sent_messages_free(struct sent_messages *messages);

/* All zeroes is none. */
struct entry_code {
    bool is_known, is_sampled; /* else it comes from the callers of calls */
    uint32_t frame;            /* of a wait: its callers */
    double margin_ticks;
    /* Of a cause: the callers of the waits that it caused most of directly, or NONE, and how much of those. */
    uint32_t site;
    double site_ticks;
};

/* X(name, key): who waited for a cause. */
#define LEVELS(X)                                                                                                      \
    X(RANKS, "ranks")     /* in MPI */                                                                                 \
    X(THREADS, "threads") /* of the same rank, for it to arrive, signal or end */                                      \
    X(LOCK, "lock")       /* those too, for a lock that it held */

enum level {
#define X(name, key) LEVEL_##name,
    LEVELS(X)
#undef X
        LEVEL_COUNT
};

const char *level_key(enum level level);

/* Time that belongs to a call path. In the sum of those that were cut, path, rank and pattern are all NONE. */
struct entry_of_time {
    uint32_t path;
    uint32_t rank;    /* that caused it, or that waited longest; on the critical path, that has the most of it */
    uint32_t pattern; /* of a wait */
    uint32_t hidden_count;
    double ticks;
    double imbalance_ticks;      /* on the critical path */
    double ratio_to_mean;        /* of a cause: its rank's busy time there over all ranks' mean. NAN if there is none */
    struct file_choice files;    /* of I/O */
    struct statistic over_ranks; /* of a wait */
    struct entry_code code;
    enum level level;    /* of a cause */
    uint32_t thread;     /* that caused the most of one among threads, */
    double thread_share; /* and how much of it */
};

struct entries {
    VECTOR(struct entry_of_time) list;
    double total_ticks;
};

static inline uint32_t entry_frame(const struct entry_of_time *entry) {
    return entry->code.is_known ? entry->code.frame : NONE;
}

/* A part of the critical path. */
struct critical_span {
    struct span span;
    uint32_t location;
};

/* The times that the POP model relates. */
struct efficiency {
    char *stage;                                                              /* NULL for the run */
    double elapsed_ticks, instant_ticks, mean_useful_ticks, max_useful_ticks; /* of main threads, outside MPI */
    /* Over all ranks. The count is of the threads that could work at once, or 0 where each rank has one alone. */
    double thread_count, computing_ticks, barrier_ticks, runtime_ticks;
    double io_ticks; /* a part of computing, as it is of the useful time */
};

/* X(name, key, heading) */
#define FACTORS(X)                                                                                                     \
    X(PARALLEL, "parallel", "parallel")                                                                                \
    X(LOAD_BALANCE, "load_balance", "load balance")                                                                    \
    X(COMMUNICATION, "communication", "communication")                                                                 \
    X(SERIALISATION, "serialisation", "serialisation")                                                                 \
    X(TRANSFER, "transfer", "transfer")                                                                                \
    X(PROCESS, "process", "process")                                                                                   \
    X(THREAD, "thread", "thread")                                                                                      \
    X(SERIAL_REGION, "serial_region", "serial regions")                                                                \
    X(THREAD_BALANCE, "thread_balance", "thread balance")                                                              \
    X(SCHEDULING, "scheduling", "scheduling")                                                                          \
    X(IO, "io", "not I/O")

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
    uint128 idle_ticks, runtime_ticks;                           /* the latter is the thread runtimes' part of comm */
    uint128 io_ticks;
    uint128 workless_ticks;                   /* the part of sync in which threads waited for work */
    uint32_t least_threads, most_threads;     /* that could work at once in a rank; 0 without any */
    uint128 main_work_ticks, main_sync_ticks; /* of their main threads: waits in MPI, and all else but start-up */
    struct entries waits, causes, critical_path, idle;
    struct entries path_causes, path_critical; /* two of those before they are divided among code, for the sentences */
    double unexplained_ticks;
    double tiny_ticks;            /* what has less is not shown */
    struct efficiency efficiency; /* of the selected stage, or else of the run */
    VECTOR(struct efficiency) stages;
    struct sent_messages messages;
    struct statistic collective_bytes; /* of what was selected */
    struct endings endings;            /* without places if the trace is complete */
    VECTOR(char *) sentences;          /* the opening, in plain words */
};

/* Puts the largest first, which is how the sentences need them. */
void explanation_rank(struct explanation *explanation, const struct code *code);

/* Then cuts and sorts the lists. */
void explanation_shape(struct explanation *explanation, const struct code *code, const struct shape *shape,
                       uint32_t rank_count);

bool explanation_hides_some(const struct explanation *explanation);

/* Up to so many ranks, an uncut matrix is shown as one. */
enum { READABLE_MATRIX_RANKS = 8 };

void explanation_free(struct explanation *explanation);
