/* Where the ranks of an incomplete run were when their records stopped, and what they were waiting for. */
#pragma once

#include <stdio.h>

#include "formats/base/map.h"
#include "formats/base/vector.h"

/* X(name, key) */
#define THREAD_STATES(X)                                                                                               \
    X(NO_RECORDS, "no_records")                                                                                        \
    X(ENDED, "ended")                                                                                                  \
    X(COMPUTING, "computing")                                                                                          \
    X(POLLING, "polling")                                                                                              \
    X(IN_MPI, "in_mpi")

enum thread_state {
#define X(name, key) THREAD_##name,
    THREAD_STATES(X)
#undef X
};

enum awaited_kind { AWAITED_RECEIVE, AWAITED_SEND, AWAITED_COLLECTIVE, AWAITED_OTHER };

/* The operation of a call that makes a communicator, a window or a file. */
#define CREATION_NAME "creation"

struct rank_list {
    VECTOR(uint32_t) ranks;
};

/* Writes "rank 3" or "ranks 0-2, 5 and 7", and of a long list only its start. The ranks are in order. */
void rank_list_write(FILE *out, const struct rank_list *list);

/* One thing that some ranks in one place were waiting for. */
struct expectation {
    struct rank_list waiting;
    enum awaited_kind kind;
    bool is_lacking;       /* its partner is not in the trace */
    char *communicator;    /* its name, or a window's; NULL if there is none */
    uint32_t peer, tag;    /* of a message. NONE is any */
    const char *operation; /* of a collective */
    bool among_neighbours;
    uint64_t number; /* of that collective on its communicator, from 1 */
    struct rank_list absent;
    uint32_t astray_rank;         /* one of those that made another collective instead, or NONE */
    const char *astray_operation; /* the same operation if only the root differs */
};

struct place {
    enum thread_state state;
    uint32_t path;
    bool is_main_thread;
    bool is_blocked; /* what it waits for never comes in the trace */
    bool awaits_any;
    struct rank_list list;
    uint64_t shortest_ticks, longest_ticks; /* that a rank had been there */
    VECTOR(struct expectation) expectations;
};

struct endings {
    VECTOR(struct place) places;        /* those that are blocked first, and among them the fullest */
    uint32_t *place_of_rank;            /* of the thread that is blocked, or else of its main thread */
    VECTOR(struct rank_list) deadlocks; /* each rank waits for the next, and the last for the first */
    struct rank_list blocked;
    struct rank_list holding_up; /* ranks that the blocked ones wait for, and that are not blocked themselves */
};

const char *thread_state_key(enum thread_state state);
const char *awaited_kind_key(enum awaited_kind kind);

/* "a message from rank 2 with tag 7 on MPI_COMM_WORLD, whose send is not in the trace" */
void expectation_write(FILE *out, const struct expectation *expectation);

void endings_free(struct endings *endings);
