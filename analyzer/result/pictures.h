/* What is drawn: call trees for flame graphs and exported profiles, and the report's pictures. Those are reduced to
 * sizes that do not grow with the trace. */
#pragma once

#include "analyzer/result/samples.h"
#include "analyzer/result/steps.h"
#include "formats/base/ticks.h"

/* X(name, key, title, unit, quantity). Times are in nanoseconds. Those that a user can choose come first. */
#define METRICS(X)                                                                                                     \
    X(TIME, "time", "Time", "nanoseconds", TIME)                                                                       \
    X(SYNC, "sync", "Sync", "nanoseconds", SYNC)                                                                       \
    X(FLOPS, "flops", "Flops", "flop", FLOPS)                                                                          \
    X(BYTES, "bytes", "Bytes sent", "bytes", BYTES_SENT)                                                               \
    X(COLLECTIVE_BYTES, "collective_bytes", "Bytes sent in collectives", "bytes", COLLECTIVE_BYTES)                    \
    X(IO, "io", "File I/O", "nanoseconds", IO)                                                                         \
    X(SAMPLES, "samples", "Samples", "samples", COUNT)                                                                 \
    X(COMPUTE, "compute", "Compute", "nanoseconds", COMPUTE)                                                           \
    X(COMM, "comm", "Comm", "nanoseconds", COMM)                                                                       \
    X(MPI_OTHER, "mpi_other", "MPI start-up", "nanoseconds", MPI_OTHER)                                                \
    X(IDLE, "idle", "Idle", "nanoseconds", IDLE)                                                                       \
    X(SENDS, "sends", "Messages sent", "messages", SENDS)                                                              \
    X(BYTES_READ, "bytes_read", "Bytes read", "bytes", BYTES_READ)                                                     \
    X(BYTES_WRITTEN, "bytes_written", "Bytes written", "bytes", BYTES_WRITTEN)

#define METRIC_CHOICES "time|sync|flops|bytes|collective_bytes|io|samples"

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

/* The calls under its functions move up to the nearest event. Only the totals count. */
struct call_tree call_tree_without_functions(const struct call_tree *tree);

/* The table is by path, and not cut. */
struct call_tree call_tree_of_samples(const struct samples *samples, const struct sample_table *table,
                                      uint32_t rank_count);

/* The nodes from below the root down to that one. The caller frees the list. */
uint32_t *call_tree_path(const struct call_tree *tree, uint32_t node, size_t *length);

/* These keep the page under 10 MB even if each is reached with the longest numbers. */
enum {
    MOST_TABLE_ROWS = 600,
    MOST_FRAMES = 3000,
    MOST_FLAME_VALUES = 120000, /* of single ranks, in each of the two flame graphs */
    MOST_HEAT_ROWS = 40,
    MOST_HEAT_BANDS = 256,
    MOST_MATRIX_BANDS = 128,
    MOST_LANES = 500,
    MOST_RUNS = 350000,
    MOST_ARROWS = 60000,
    MOST_CRITICAL_SPANS = 30000,
    MOST_STEP_BARS = 600,
    MOST_NAME_BYTES = 800000,
};

/* The fewest neighbours that a band must hold, for there to be at most so many bands. */
static inline uint32_t band_size(uint64_t count, uint32_t most_bands) {
    return (uint32_t)later((count + most_bands - 1) / most_bands, 1);
}

static inline uint32_t band_count(uint64_t count, uint32_t size) {
    return (uint32_t)((count + size - 1) / size);
}

struct flame_frame {
    uint32_t parent, event;
    bool has_hidden; /* children that are too small to be kept */
};

struct flame_event {
    char *name;
    enum region_kind kind;
    uint32_t path_count; /* with those that are hidden */
};

/* The first frame and the first event are the whole run. All zeroes is empty. */
struct flame {
    VECTOR(struct flame_frame) frames;
    VECTOR(struct flame_event) events;
    struct map frame_by_key, event_by_key;
    size_t hidden_count;
    enum metric first_metric;
    size_t metric_count;
    /* The sum over ranks, and then each single rank. In each, for each metric: the frames' totals, and then the
     * events', which count a recursion once. */
    VECTOR(double) values;
};

/* Keeps the largest paths, by whichever metric gives each the largest share, and adds their sum over ranks. */
void flame_init(struct flame *flame, const struct call_tree *tree, enum metric first_metric, size_t metric_count,
                size_t most_frames);
void flame_add_rank(struct flame *flame, const struct call_tree *tree);

/* The indexes of the `most` largest weights, in their own order. Of equal ones the earlier is taken. */
uint32_t *choose_largest(const double *weights, size_t count, size_t most, size_t *chosen_count);

enum heat_part { HEAT_TIME, HEAT_SELF, HEAT_SYNC, HEAT_IO, HEAT_PART_COUNT };

struct heat_map {
    uint32_t *rows; /* of the table */
    size_t row_count;
    uint32_t band_ranks, band_count;
    uint64_t *ticks; /* by part, row and band: the most of any rank in the band */
};

/* Over all ranks of the trace. */
struct matrix {
    uint32_t band_ranks, band_count;
    struct volume *cells; /* by sender and receiver */
};

/* A stretch of a lane. In an exact timeline each percentage is 0 or 100. */
struct run {
    uint64_t length; /* in units of the resolution */
    uint32_t frame;  /* with the most time in it; NONE where there is no selected time */
    uint8_t comm_percent, sync_percent, io_percent, mpi_other_percent, idle_percent;
};

/* A thread, or the main threads of a band of ranks. The frames of a band are those of its first rank. */
struct lane {
    uint32_t first_place, rank_count, thread;
    VECTOR(struct run) runs;
};

/* In its arrows and critical_spans, lanes stand in the place of locations. */
struct timeline {
    struct span span;
    uint64_t resolution_ticks, critical_resolution_ticks;
    bool is_exact, lacks_threads;
    VECTOR(struct lane) lanes;
    VECTOR(struct arrow) arrows;                 /* by their starts */
    uint64_t arrow_stride;                       /* one message in so many has one */
    VECTOR(struct critical_span) critical_spans; /* by time */
};

struct pictures {
    uint32_t *table_rows; /* those that are shown */
    size_t table_row_count;
    VECTOR(uint32_t) single_places; /* of the ranks that the flame graphs have by themselves */
    struct flame flame, sampled;
    struct flame measured; /* where the first has functions: it without them, for the timeline */
    struct heat_map heat;
    struct matrix matrix;
    struct timeline timeline;
    struct steps steps;
};

void pictures_free(struct pictures *pictures);
