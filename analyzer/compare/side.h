/* One of the two runs of a comparison, from a result or from the JSON that was saved of one. Both give the same. */
#pragma once

#include "analyzer/result/measures.h"
#include "formats/base/error.h"

/* X(name, key, quantity, how the ranks are combined) */
#define FIGURES(X)                                                                                                     \
    X(TIME, "time_s", TIME, MEAN)                                                                                      \
    X(SELF, "self_s", SELF, MEAN)                                                                                      \
    X(CALLS, "count", CALLS, MEAN)                                                                                     \
    X(FLOPS, "flops", FLOPS, SUM)                                                                                      \
    X(COMPUTE, "compute_s", COMPUTE, MEAN)                                                                             \
    X(COMM, "comm_s", COMM, MEAN)                                                                                      \
    X(SYNC, "sync_s", SYNC, MEAN)                                                                                      \
    X(MPI_OTHER, "mpi_other_s", MPI_OTHER, MEAN)                                                                       \
    X(SLOWEST, "slowest_s", TIME, MAX)                                                                                 \
    X(THROTTLED, "throttled", THROTTLED, MEAN)                                                                         \
    X(BYTES_SENT, "bytes_sent", BYTES_SENT, SUM)                                                                       \
    X(COLLECTIVE_BYTES, "collective_bytes", COLLECTIVE_BYTES, SUM)                                                     \
    X(IDLE, "idle_s", IDLE, MEAN)                                                                                      \
    X(IO, "io_s", IO, MEAN)                                                                                            \
    X(BYTES_READ, "bytes_read", BYTES_READ, SUM)                                                                       \
    X(BYTES_WRITTEN, "bytes_written", BYTES_WRITTEN, SUM)

enum figure {
#define X(name, key, quantity, combination) FIGURE_##name,
    FIGURES(X)
#undef X
        FIGURE_COUNT
};

struct figure_facts {
    const char *key;
    enum quantity quantity;
    enum combination combination;
};

extern const struct figure_facts figures[FIGURE_COUNT];

struct side_row {
    uint32_t parent; /* an earlier row; NONE for the first, which is the whole run */
    char *name;      /* made harmless, since JSON cannot hold every name as it is */
    enum region_kind kind;
    double of[FIGURE_COUNT]; /* NAN where saved JSON does not say */
    double call_noise_s;     /* see view_call_noise_s */
};

struct side_rows {
    struct side_row *items;
    size_t count, capacity;
};

/* Of the summary's table of functions. */
struct side_function {
    char *name; /* UNSAMPLED_NAME for all time without samples */
    double time_s, margin_s;
};

struct side_warning {
    char *code, *message;
};

struct side {
    const char *path; /* borrowed */
    char *command;    /* NULL if it is not known */
    char *failure;    /* as in a result */
    char *selection;  /* in words; empty for the whole run */
    uint32_t rank_count;
    double elapsed_s;
    bool is_tree, is_complete;
    bool has_mpi_job;
    uint64_t step_count;
    /* It was saved by a spur that said nothing of failure or steps, and took helpers for ranks. */
    bool is_outdated;
    struct side *helpers; /* NULL if there are none. Only their number, time and rows count */
    struct side_rows rows;
    struct side_rows paths;                 /* the tree beside a table, where that is known */
    VECTOR(struct side_function) functions; /* empty without samples */
    VECTOR(struct side_warning) warnings;
};

struct side side_of_result(const struct result *result, const char *path, bool is_tree);

/* Reads what `spur summary` or `spur tree` wrote with --format json. Free the side even if this fails. */
bool side_read(struct side *side, const char *path, struct error *error);

void side_free(struct side *side);

/* For a comparison with a run whose waits are not known. */
void side_count_sync_as_comm(struct side *side);
