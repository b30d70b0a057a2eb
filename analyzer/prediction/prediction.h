/* Predicts how long the run would take under changes. docs/metrics.md defines that. All of it runs on a team's
 * leader. */
#pragma once

#include "analyzer/prediction/script.h"

#define WORK_BIT(kind) (1U << (kind))

/* The program's own time. */
#define OWN_WORK (WORK_BIT(ACTIVITY_COMPUTE) | WORK_BIT(ACTIVITY_IO) | WORK_BIT(ACTIVITY_MPI_IO))
#define IO_WORK (WORK_BIT(ACTIVITY_IO) | WORK_BIT(ACTIVITY_MPI_IO))

/* Some of the selected time. All that is given must hold. */
struct target {
    unsigned kinds; /* a WORK_BIT for each. The time of a call counts anyway if the event is that call's */
    unsigned flags; /* each an `enum work_flag` */
    /* Either of these two may match. Without both, any code does. */
    uint32_t event;      /* plus 1, or 0 */
    bool *functions;     /* by function, or NULL. Whoever made the target frees it */
    bool is_self;        /* without the functions and events that they call */
    bool lacks_samples;  /* on a thread that has some */
    uint32_t file_group; /* plus 1, or 0 */
};

struct scenario_change {
    struct target target;
    double factor;    /* it is so many times as fast. INFINITY takes it away */
    bool is_balanced; /* then the factor is 1 */
};

/* Changes that are made together. */
struct scenario {
    VECTOR(struct scenario_change) changes;
    unsigned balances;      /* AMONG_RANKS and AMONG_THREADS */
    unsigned dropped_needs; /* a bit for each `enum need_kind` */
    bool has_cores;         /* no thread waits for one */
    double saving_ticks;    /* the result. It is negative if the run would be slower */
};

/* MPI's calls take no time, and only synchronous sends wait. */
void scenario_add_instant_network(struct scenario *scenario);
void scenario_free(struct scenario *scenario);

/* Fills in their savings. */
void predict(struct scripts *scripts, struct scenario *const *scenarios, size_t count);

/* The part of a target's time that one function has, or else one event. It is what the observations stand for, and so
 * rougher than the figures of the tables. */
struct use {
    uint32_t frame; /* the user's that has the most time, or NONE */
    uint32_t path;  /* that has the most */
    bool is_event;  /* then the frame is only that which the calls around the time share */
    bool is_sampled;
    uint32_t most_rank, most_track;
    uint64_t ticks, most_ticks; /* the latter on one thread */
    double growth_ticks;        /* as in a portion */
    struct rank_list ranks;     /* those with a thread that has a good part of the most */
    struct rank_list slowest;   /* those of them that are nearer to the most than to the mean */
};

struct uses {
    VECTOR(struct use) list; /* by the most on one thread */
    uint64_t ticks, sampled_ticks;
};

struct uses survey(const struct scripts *scripts, const struct target *target);
void uses_free(struct uses *uses);

/* By how much so many ticks of samples may be off, 19 times in 20. */
double sampling_margin_ticks(const struct scripts *scripts, uint64_t sampled_ticks);
