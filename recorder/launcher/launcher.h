/* What a launcher (mpirun, mpiexec, srun and the like) tells a process, before any MPI call. Both `spur record` and the
 * recorder ask, so nothing here allocates, and it needs about 2 KiB of stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/journal/entry.h"

struct launcher {
    bool has_rank;
    uint32_t rank;
    uint32_t size;       /* 0 if the launcher does not say, or if there is none */
    uint32_t local_size; /* the ranks on this host, or 0 */
    uint64_t job;        /* the same on all ranks of one launch */
    bool names_job;      /* `job` also differs between launches */
    /* An interactive shell may lie between the launcher and this process. The other ranks then need not run the same
     * command, so `size` is 0, and many commands share one `job`. */
    bool is_interactive;
    bool is_unknown;       /* there is no rank, but some launcher offers this process an MPI job */
    bool is_parent;        /* false for a process that a rank started, such as a command in its script */
    bool has_exit_timeout; /* it may fail the job if ranks run on for long after the first has ended */
    bool may_span_hosts;
    const char *mpi;  /* "openmpi" or "mpich": whose programs it can connect */
    const char *name; /* by which advice on its options is chosen; NULL without a launcher */
    long pid;         /* of its process on this host, or 0 */
};

/* The innermost launcher. Variables that were only inherited from an outer one do not count. */
struct launcher launcher_detect(void);

/* Whether other ranks are to be expected that have the same `job`. */
static inline bool launcher_has_peers(const struct launcher *launcher) {
    return launcher->has_rank && launcher->size != 1 && !launcher->is_interactive;
}

static inline void launcher_place(const struct launcher *launcher, struct process_numbers *process) {
    process->job = launcher->job;
    process->launcher_rank = launcher->rank;
    process->launcher_size = launcher->size;
}

/* 0 if it cannot be known. It is safe in a signal handler. */
long parent_of_process(long pid);

/* Whether the program of that path starts the ranks of a job. */
bool is_launcher_command(const char *path);

/* Whether it is one that a launcher starts on each host, as the parent of the ranks. */
bool is_launcher_daemon(const char *path);

/* Names this attempt at the batch job or allocation that the process is in. 0 outside any. */
uint64_t batch_job(void);
