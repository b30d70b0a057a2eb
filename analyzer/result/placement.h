/* Where the threads ran, what became of their time there, and what is wrong with that. docs/placement.md has the rules.
 * All of it borrows the trace's definitions. */
#pragma once

#include "analyzer/result/endings.h"
#include "formats/model/definitions.h"

/* X(name). Time is ran + queued + blocked, and so is compute. Those from compute_ran_s on are estimates, and the margin
 * is that of the first. */
#define CPU_TIMES(X)                                                                                                   \
    X(time_s)                                                                                                          \
    X(ran_s)                                                                                                           \
    X(queued_s)                                                                                                        \
    X(blocked_s)                                                                                                       \
    X(compute_s)                                                                                                       \
    X(compute_ran_s)                                                                                                   \
    X(compute_queued_s)                                                                                                \
    X(compute_blocked_s)                                                                                               \
    X(least_compute_blocked_s)                                                                                         \
    X(spinning_s)                                                                                                      \
    X(margin_s)

/* NAN is unknown. */
struct cpu_times {
#define X(name) double name;
    CPU_TIMES(X)
#undef X
};

/* What a thread's records and samples say of the time that its schedule covers. */
struct recorded_times {
    double compute_s, mpi_s, runtime_s; /* the last is MPI's and the thread runtimes', without start-up and I/O */
    double sampled_s, sampled_compute_s, sampled_runtime_s;
    uint64_t sample_count;
    double start_up_blocked_s; /* in MPI's start-up and shutdown, around which the thread is read */
    double start_up_queued_s;  /* the least that it was without a core there */
    double doubt_s;            /* by which they may not be of the same time */
};

/* Fills in the rest from the first three. `recorded` is NULL for a thread without records. */
void cpu_times_divide(struct cpu_times *times, const struct recorded_times *recorded);

/* What is unknown of a thread for want of records adds nothing. */
void cpu_times_add(struct cpu_times *sum, const struct cpu_times *more);

/* A part of the compute in percent, or NAN where the margin leaves it open. */
double cpu_times_percent(const struct cpu_times *times, double part_s);

struct placed_thread {
    uint32_t rank;
    const struct schedule *schedule;
    bool is_worker;     /* of OpenMP */
    uint64_t period_us; /* between two of its readings, if the selection cuts its life; else 0 */
    struct cpu_times times;
};

struct placed_rank {
    uint32_t rank, host;
    const struct process_placement *process;
    bool is_selected;
    bool is_helper;          /* or a forked child: another process may be waiting for it */
    double start_s;          /* of its process, from any origin that all ranks share */
    uint64_t from_us, to_us; /* since then: what is selected */
    size_t first_thread, end_thread;
    uint32_t thread_count; /* these are of its own threads, without the runtimes' */
    char *cpus;
    struct cpu_times times;
};

struct placed_host {
    const char *name;
    VECTOR(uint32_t) ranks; /* places among all, with helpers and those that are not selected */
    bool is_selected;
    uint32_t core_count, cpu_count; /* that the job may use */
    double quota_cpus;              /* NAN for none */
    uint32_t busy_thread_count;     /* the most at one time */
    uint64_t peak_bytes;            /* the sum of its processes' */
    struct cpu_times times;
};

/* X(name, key), in the order in which they are told. */
#define PLACEMENT_KINDS(X)                                                                                             \
    X(OVERSUBSCRIBED, "oversubscribed")                                                                                \
    X(NARROW_BINDING, "narrow_binding")                                                                                \
    X(SHARED_CORES, "shared_cores")                                                                                    \
    X(CONTENTION, "contention")                                                                                        \
    X(UNUSED_CORES, "unused_cores")                                                                                    \
    X(BLOCKED_COMPUTE, "blocked_compute")

enum placement_kind {
#define X(name, key) PLACEMENT_##name,
    PLACEMENT_KINDS(X)
#undef X
        PLACEMENT_KIND_COUNT
};

/* The place where one kind is worst. */
struct placement_example {
    uint32_t host, rank; /* places among all. The rank is the first of those there */
    uint32_t rank_count, thread_count, core_count;
    const char *cpus;   /* to which they are bound, or NULL */
    double share;       /* of the time in which they could run, that without a core; or of compute, that blocked */
    bool is_quota;      /* that, and not the cores, is too small */
    bool is_inherited;  /* what started the job had no more cores */
    bool may_be_own;    /* of contention: the job has more threads than cores, which are seldom busy at once */
    bool is_whole_rank; /* all the rank's busy threads are bound so */
};

/* One kind, on all hosts. */
struct placement_finding {
    enum placement_kind kind;
    struct rank_list ranks;
    uint32_t host_count, last_host;
    double lost_s; /* summed: threads without a core, cores without a thread, or blocked compute. It may be NAN */
    double example_lost_s;
    struct placement_example example;
    char *text, *advice;
};

/* All zeroes is that of a trace which has none. */
struct placement {
    VECTOR(struct placed_thread) threads;
    VECTOR(struct placed_rank) ranks; /* all that have one, selected or not */
    VECTOR(struct placed_host) hosts;
    struct cpu_times total; /* of those that are selected */
    bool is_interpolated;   /* the selection begins or ends between two readings */
    /* The longest, of the selected ranks: the time that their readings cover, and that their records go on after those.
     */
    double read_s, unread_s;
    VECTOR(struct placement_finding) findings;
};

/* With the threads and the ranks' first members filled in: adds them up, and finds the hosts and what is wrong. */
void placement_finish(struct placement *self, const struct definitions *definitions);

/* The parts of that: placement_rules.c and placement_sentences.c. */
void placement_judge(struct placement *self);
void placement_put_in_words(struct placement *self);

const char *placement_kind_key(enum placement_kind kind);

/* NULL if there is none. */
const struct placement_finding *placement_find(const struct placement *self, enum placement_kind kind);

/* For how much longer than the mean of the selected ranks this one's main thread was surely blocked in its compute. */
double placement_excess_blocked_s(const struct placement *self, uint32_t rank);

/* Whether there would be a finding if anything were wrong. */
bool placement_is_long_enough(const struct placement *self);

/* Whether a rank's records go on for a good while after its last reading, as a killed one's may. */
bool placement_ends_early(const struct placement *self);

/* Whether threads were so often without a core that their waits say little about their work. */
bool placement_lacks_cores(const struct placement *self);

/* Whether that is the key of such a finding, where the job itself is at fault. It may be NULL. */
bool placement_key_means_lack(const char *key);

void placement_free(struct placement *self);
