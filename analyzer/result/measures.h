/* The numbers that derive from a result: ratios, shares and rates. docs/metrics.md defines each. */
#pragma once

#include "analyzer/result/findings.h"
#include "analyzer/result/result.h"

/* WITH_CYCLES is only in the output of a trace that counted them. */
enum measure_use { WITH_CYCLES = 0, IN_TABLE = 1, IN_TREE = 2, IN_BOTH = IN_TABLE | IN_TREE };

/* X(name, key, use) */
#define MEASURES(X)                                                                                                    \
    X(CALL_MEAN, "call_mean_s", IN_BOTH)                                                                               \
    X(CALL_STDDEV, "call_stddev_s", IN_BOTH)                                                                           \
    X(COUNT_RATIO, "count_ratio", IN_TABLE)                                                                            \
    X(TIME_RATIO, "time_ratio", IN_TABLE)                                                                              \
    X(FLOPS_RATIO, "flops_ratio", IN_TABLE)                                                                            \
    X(MESSAGES, "messages", IN_TABLE)                                                                                  \
    X(MESSAGE_LENGTH, "message_mean_bytes", IN_TABLE)                                                                  \
    X(MFLOPS, "mflops_per_s", IN_TABLE)                                                                                \
    X(GLOBAL_TIME, "global_time_percent", IN_BOTH)                                                                     \
    X(GLOBAL_FLOPS, "global_flops_percent", IN_TABLE)                                                                  \
    X(GLOBAL_MESSAGES, "global_messages_percent", IN_TABLE)                                                            \
    X(GLOBAL_LENGTH, "global_bytes_percent", IN_TABLE)                                                                 \
    X(GLOBAL_REDUCTIONS, "global_reductions_percent", IN_TABLE)                                                        \
    X(STAGE_TIME, "stage_time_percent", IN_TABLE)                                                                      \
    X(STAGE_FLOPS, "stage_flops_percent", IN_TABLE)                                                                    \
    X(STAGE_MESSAGES, "stage_messages_percent", IN_TABLE)                                                              \
    X(STAGE_LENGTH, "stage_bytes_percent", IN_TABLE)                                                                   \
    X(STAGE_REDUCTIONS, "stage_reductions_percent", IN_TABLE)                                                          \
    X(PARENT_TIME, "parent_time_percent", IN_TREE)                                                                     \
    X(SELF_SHARE, "self_percent", IN_TREE)                                                                             \
    X(COMPUTE_SHARE, "compute_percent", IN_BOTH)                                                                       \
    X(COMM_SHARE, "comm_percent", IN_BOTH)                                                                             \
    X(SYNC_SHARE, "sync_percent", IN_BOTH)                                                                             \
    X(MPI_OTHER_SHARE, "mpi_other_percent", IN_BOTH)                                                                   \
    X(CALL_MIN, "call_min_s", IN_BOTH)                                                                                 \
    X(CALL_MEDIAN, "call_median_s", IN_BOTH)                                                                           \
    X(CALL_P95, "call_p95_s", IN_BOTH)                                                                                 \
    X(CALL_MAX, "call_max_s", IN_BOTH)                                                                                 \
    X(SLOWEST_AT, "slowest_at_s", IN_BOTH)                                                                             \
    X(SLOWEST_RANK, "slowest_rank", IN_BOTH)                                                                           \
    X(SLOWEST_THREAD, "slowest_thread", IN_BOTH)                                                                       \
    X(GPU_MFLOPS, "gpu_mflops_per_s", IN_TABLE)                                                                        \
    X(GPU_FLOPS_SHARE, "gpu_flops_percent", IN_TABLE)                                                                  \
    X(IDLE_SHARE, "idle_percent", IN_BOTH)                                                                             \
    X(IO_SHARE, "io_percent", IN_BOTH)                                                                                 \
    X(FLOPS_PER_CYCLE, "flops_per_cycle", WITH_CYCLES)

enum measure {
#define X(name, key, use) MEASURE_##name,
    MEASURES(X)
#undef X
        MEASURE_COUNT
};

struct measure_facts {
    const char *key;
    enum measure_use use;
};

extern const struct measure_facts measures[MEASURE_COUNT];

/* A row, for all ranks or as one rank has it. One rank's view needs a result with `per_rank`. */
struct view {
    const struct result *result;
    const struct rows *rows;
    const struct row *row;
    uint32_t rank; /* counts the selected ranks; NONE for all */
};

enum combination {
    OVER_RANKS_MIN,
    OVER_RANKS_MAX,
    OVER_RANKS_MEAN,
    OVER_RANKS_SUM,
    OVER_RANKS_MAX_RANK,
    OVER_RANKS_COUNT
};

extern const char *const combination_keys[OVER_RANKS_COUNT];

/* In seconds, bytes and so on. */
double statistic_value(const struct result *result, struct statistic statistic, enum unit unit,
                       enum combination combination);
double statistic_of_rank(const struct result *result, struct statistic statistic, enum unit unit, uint32_t rank);

/* Both give NAN where there is no such number: a ratio to nothing, or something that one rank alone does not have. */
double view_quantity(struct view view, enum quantity quantity, enum combination combination);
double view_measure(struct view view, enum measure measure);

/* The standard deviation of calls from the mean of their own rank and call path, which leaves imbalance out. NAN where
 * several threads of a rank made them, since their imbalance cannot be told from noise. */
double view_call_noise_s(struct view view);

enum label_part { LABEL_ID, LABEL_VISIBLE, LABEL_ACTIVE, LABEL_PART_COUNT };

/* The flags are 1 or 0. NAN for a row that is no single event or stage. */
double row_label(const struct row *row, enum label_part part);

/* A row lacks a setting that no rank made, and PETSc's window is only of the table's stages and total. */
bool view_has_extra(struct view view, uint32_t extra);

/* These give NAN, too, for what the row or the trace lacks. */
double view_extra(struct view view, uint32_t extra, enum combination combination);
double view_known(struct view view, enum known_counter known, enum combination combination);

/* A pattern's part of all sync time, in percent. */
double pattern_percent(const struct result *result, enum pattern pattern);

/* The largest first. */
void patterns_by_time(const struct result *result, enum pattern order[PATTERN_COUNT]);

/* NAN if the whole is nothing. */
double percent_of(double part, double whole);

/* The figures of PETSc's -log_view, by its arithmetic: a ratio to nothing is 0. They come from PETSc's own counters
 * and window where the trace has those, and else from the real messages and the whole run. */
enum petsc_figure { PETSC_TIME, PETSC_FLOPS, PETSC_MESSAGES, PETSC_LENGTH, PETSC_REDUCTIONS, PETSC_FIGURE_COUNT };

struct petsc_line {
    double sums[PETSC_FIGURE_COUNT]; /* over ranks. Messages and their length are halved, and reductions are per rank */
    double global_percent[PETSC_FIGURE_COUNT], stage_percent[PETSC_FIGURE_COUNT];
    bool spans_stages; /* it has more of something than its stage */
    double mean_s, mean_length_bytes;
    double count_ratio, time_ratio, flops_ratio, mflops_per_s;
};

bool result_has_petsc(const struct result *result);

/* Of a row of the table, over all ranks. */
struct petsc_line petsc_line_of(struct view view);

/* An estimate of the time that recording added to all threads, as docs/recording.md defines it. All but the flushes is
 * NAN for a trace without a calibration, or with --memory. */
struct overhead {
    double record_s; /* of one */
    double flush_s, longest_flush_s;
    double total_s, percent; /* of the threads' time */
};

struct overhead estimate_overhead(const struct result *result, const struct census *census, uint64_t record_cost_ps);
