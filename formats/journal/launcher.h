/* What a launcher (mpirun, mpiexec, srun) tells a process through its environment, before any MPI call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launcher {
    uint32_t rank;
    uint32_t size; /* 0 if no launcher started this process */
    uint64_t job;  /* the same on all ranks of one launch, and different between launches */
    const char *rank_variable;
};

struct launcher launcher_detect(void);

/* False for a process that a rank started, such as a command in its script. */
bool launcher_started_this_process(const struct launcher *launcher);

/* False if the launcher says that all ranks are on this host. */
bool launcher_may_span_hosts(void);

/* Names this machine until it boots again. */
uint64_t boot_identity(void);

/* A number that no other process, and no other call, comes up with. */
uint64_t unique_number(void);
