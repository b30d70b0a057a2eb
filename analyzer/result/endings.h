/* How each rank ended and, in an incomplete run, where its threads were and what they were waiting for. */
#pragma once

#include "analyzer/result/files.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"

/* X(name, key) */
#define THREAD_STATES(X)                                                                                               \
    X(NO_RECORDS, "no_records")                                                                                        \
    X(ENDED, "ended")                                                                                                  \
    X(COMPUTING, "computing")                                                                                          \
    X(POLLING, "polling")                                                                                              \
    X(WAITING, "waiting") /* for another thread */                                                                     \
    X(IN_IO, "in_io")     /* in a call of the C library on a file */                                                   \
    X(IN_MPI, "in_mpi")

enum thread_state {
#define X(name, key) THREAD_##name,
    THREAD_STATES(X)
#undef X
};

enum awaited_kind {
    AWAITED_RECEIVE,
    AWAITED_SEND,
    AWAITED_COLLECTIVE,
    AWAITED_WINDOW,
    AWAITED_OTHER,
    /* Of threads, in the order of `enum blocker`. */
    AWAITED_LOCK,
    AWAITED_SIGNAL,
    AWAITED_THREAD,
    AWAITED_THREAD_BARRIER
};

/* The tag of AWAITED_WINDOW: the call of its peer that it needs. Its communicator is the window. */
enum window_need { NEEDS_POST, NEEDS_COMPLETE, NEEDS_UNLOCK };

/* The operation of a call that makes a communicator, a window or a file. */
#define CREATION_NAME "creation"

/* That of a call that frees a window, and of any other collective call on a file. */
#define SETUP_NAME "setup"

struct rank_list {
    VECTOR(uint32_t) ranks;
};

bool rank_list_has(const struct rank_list *list, uint32_t rank);

/* "rank 3" or "ranks 0-2, 5 and 7", and of a long list only its start. The ranks are in order. The caller frees it. */
char *rank_list_text(const struct rank_list *list);

/* One thing that some ranks in one place were waiting for. */
struct expectation {
    struct rank_list waiting;
    enum awaited_kind kind;
    bool is_lacking;       /* its partner is not in the trace */
    bool is_in_doubt;      /* the totals do not say whether it is */
    char *communicator;    /* its name, or a window's; NULL if there is none */
    uint32_t peer, tag;    /* of a message. NONE is any */
    const char *operation; /* of a collective */
    bool among_neighbours;
    uint64_t number; /* of that collective on its communicator, from 1 */
    struct rank_list absent;
    uint32_t astray_rank;         /* one of those that made another collective instead, or NONE */
    const char *astray_operation; /* the same operation if only the root differs */
    /* Of threads: the one that holds the lock, is to end or has not arrived, and its state; or NONE. */
    uint32_t thread, state;
};

/* The ranks whose threads were in the same state and call path when their records stopped. */
struct last_state {
    enum thread_state state;
    uint32_t path;
    uint32_t frame; /* of the callers of its call, or of its last sample; or NONE */
    bool is_main_thread;
    bool is_blocked; /* what it waits for never comes in the trace */
    bool awaits_any;
    struct rank_list list;
    uint64_t shortest_ticks, longest_ticks; /* that a rank had been there */
    VECTOR(struct expectation) expectations;
    struct file_choice files; /* of its call */
};

struct deadlocked_thread {
    uint32_t number, state;
};

/* Threads of one rank, of which each waits for the next, and the last for the first. */
struct thread_deadlock {
    uint32_t rank;
    VECTOR(struct deadlocked_thread) threads;
};

struct endings {
    VECTOR(struct last_state) list;                  /* those that are blocked first, and among them the fullest */
    uint32_t *of_rank;                               /* of the thread that is blocked, or else of its main thread */
    VECTOR(struct rank_list) deadlocks;              /* each rank waits for the next, and the last for the first */
    VECTOR(struct thread_deadlock) thread_deadlocks; /* the former begin with the rank of each of these */
    struct rank_list blocked;
    struct rank_list holding_up; /* ranks that the blocked ones wait for, and that are not blocked themselves */
};

const char *thread_state_key(enum thread_state state);
const char *awaited_kind_key(enum awaited_kind kind);

/* "a message from rank 2 with tag 7 on MPI_COMM_WORLD, whose send is not in the trace". The caller frees it. */
char *expectation_text(const struct expectation *expectation);

void endings_free(struct endings *endings);

/* X(name, key). KILLED is without an exit, and without a signal that anybody noted. */
#define OUTCOMES(X)                                                                                                    \
    X(UNKNOWN, "unknown")                                                                                              \
    X(ABORTED, "aborted")                                                                                              \
    X(SIGNAL, "signal")                                                                                                \
    X(EXITED, "exited")                                                                                                \
    X(KILLED, "killed")                                                                                                \
    X(RUNNING, "running")

enum outcome_kind {
#define X(name, key) OUTCOME_##name,
    OUTCOMES(X)
#undef X
};

/* All zeroes is unknown. */
struct outcome {
    enum outcome_kind kind;
    bool has_number;
    int64_t number; /* the signal, or the exit status */
};

struct shared_outcome {
    struct outcome outcome;
    struct rank_list list;
};

struct outcomes {
    VECTOR(struct shared_outcome) list;
    struct map by_key;
};

/* The ranks come in order. */
void outcomes_add(struct outcomes *outcomes, struct outcome outcome, uint32_t rank);

/* After the last rank. It puts what most likely ended the run first. */
void outcomes_sort(struct outcomes *outcomes);

const char *outcome_key(enum outcome_kind kind);

/* "rank 1 died of signal 11 (Segmentation fault); ranks 0 and 2 ...". With `only_causes`, it leaves out the ranks that
 * exited with 0, or whose end is not known in detail. The caller frees it. NULL if there is nothing to say. */
char *outcomes_text(const struct outcomes *outcomes, bool only_causes);

void outcomes_free(struct outcomes *outcomes);
