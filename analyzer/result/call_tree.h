/* A call tree of events or of samples, in the one form that flame graphs and exported profiles are made from. */
#pragma once

#include "analyzer/result/samples.h"

/* X(name, key, title, unit, quantity). Times are in nanoseconds. Those that a user can choose come first. */
#define METRICS(X)                                                                                                     \
    X(TIME, "time", "Time", "nanoseconds", TIME)                                                                       \
    X(SYNC, "sync", "Sync", "nanoseconds", SYNC)                                                                       \
    X(FLOPS, "flops", "Flops", "flop", FLOPS)                                                                          \
    X(BYTES, "bytes", "Bytes sent", "bytes", BYTES_SENT)                                                               \
    X(COLLECTIVE_BYTES, "collective_bytes", "Bytes sent in collectives", "bytes", COLLECTIVE_BYTES)                    \
    X(SAMPLES, "samples", "Samples", "samples", COUNT)                                                                 \
    X(COMPUTE, "compute", "Compute", "nanoseconds", COMPUTE)                                                           \
    X(COMM, "comm", "Comm", "nanoseconds", COMM)                                                                       \
    X(MPI_OTHER, "mpi_other", "MPI start-up and I/O", "nanoseconds", MPI_OTHER)                                        \
    X(SENDS, "sends", "Messages sent", "messages", SENDS)

#define METRIC_CHOICES "time|sync|flops|bytes|collective_bytes|samples"

enum metric {
#define X(name, key, title, unit, quantity) METRIC_##name,
    METRICS(X)
#undef X
        METRIC_COUNT
};

enum { CHOOSABLE_METRICS = METRIC_SAMPLES + 1 };

struct metric_facts {
    const char *key, *title, *unit;
    enum quantity quantity; /* QUANTITY_COUNT for samples */
};

extern const struct metric_facts metrics[METRIC_COUNT];

/* The figures are sums over ranks. A tree of events has no samples, and one of samples nothing else. */
struct call_node {
    uint32_t parent; /* an earlier node; NONE for the first, which is the whole run */
    uint32_t key;    /* the same for all nodes of one event, stage or function */
    const char *name;
    enum region_kind kind;
    uint32_t recursion; /* how many nodes above it have its key */
    double calls;
    double total[METRIC_COUNT], self[METRIC_COUNT];
};

/* It borrows the names. Free `nodes` to release it. */
struct call_tree {
    struct call_node *nodes;
    size_t count;
    uint32_t rank_count; /* that it sums */
};

/* `place` is that of one rank in a result with `per_rank`, or NONE for all. */
struct call_tree call_tree_of_result(const struct result *result, uint32_t place);
struct call_tree call_tree_of_rank(const struct result *result, const struct rank_rows *rows);

/* The table is by path, and not cut. */
struct call_tree call_tree_of_samples(const struct samples *samples, const struct sample_table *table,
                                      uint32_t rank_count);

/* The nodes from below the root down to that one. The caller frees the list. */
uint32_t *call_tree_path(const struct call_tree *tree, uint32_t node, size_t *length);
