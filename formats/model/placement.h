/* Where a process ran: the CPUs that it could use, and how much of them each of its threads got. It is among the
 * definitions, since it covers threads that have no records. */
#pragma once

#include <stdint.h>

#include "formats/base/vector.h"

/* A thread's totals since it began. What is left of its time, it was blocked. */
struct schedule_reading {
    uint64_t at_us; /* since the process began */
    uint64_t time_us, ran_us;
    uint64_t queued_us; /* it could have run, but had no core */
};

/* What the kernel's scheduler did with a thread. */
struct schedule {
    uint32_t thread;       /* its place among its rank's locations; NONE if it has no records */
    uint32_t system_id;    /* 0 for a sum of short threads */
    uint32_t thread_count; /* in such a sum; else 1 */
    bool is_of_runtime;    /* MPI or the like keeps it for itself */
    bool knows_queue;
    bool was_rebound;    /* it also ran with another affinity */
    char *cpus;          /* the affinity with which it ran most, as in cpu_set.h. Empty if that is not known */
    uint32_t core_count; /* of those */
    /* At least two, of which the first has no totals. None of their numbers falls. Between two, the rates were steady.
     */
    VECTOR(struct schedule_reading) readings;
};

struct process_placement {
    uint64_t start_ticks;
    char *launcher; /* as recorder/launcher/launcher.c names it; empty without one */
    char *binding;  /* the variables that tell an OpenMP runtime to bind threads, as NAME=VALUE; may be empty */
    char *cpus;     /* those of its cpuset */
    uint32_t core_count;
    uint32_t given_core_count; /* of those, what its launcher or parent could use, and a batch system had allocated */
    uint64_t quota_millicpus;  /* the cgroup's limit on CPU time; 0 for none */
    uint64_t peak_bytes;       /* of resident memory; 0 if that is not known */
    uint64_t ran_us;           /* of all its threads, with spur's and any that spur has not met */
    VECTOR(struct schedule) schedules;
};

/* The totals at any time. */
struct schedule_reading schedule_at(const struct schedule *schedule, uint64_t at_us);

static inline struct schedule_reading schedule_end(const struct schedule *schedule) {
    return schedule->readings.items[schedule->readings.count - 1];
}

/* Adds a reading, with any number that would fall raised to the last one's. */
void schedule_add(struct schedule *schedule, struct schedule_reading reading);

/* Keeps only the readings at which the rates change most, so that a long run takes no more room than a short one. */
void schedule_thin_out(struct schedule *schedule);

/* NULL is allowed. */
void process_placement_free(struct process_placement *placement);
