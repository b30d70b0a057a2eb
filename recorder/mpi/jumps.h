/* The exported MPI_* and PMPI_* names. Each is a jump through a slot, which leaves all arguments as they are, and so
 * suits any MPI's ABI. */
#pragma once

#include "recorder/mpi/plugin.h"

struct jump_slots {
    entry_point by_name, by_profiling_name; /* MPI_X and PMPI_X */
};

/* What a slot holds until it has a target. It leads to jumps_resolve. */
__attribute__((visibility("hidden"))) void first_call(void);

extern struct jump_slots jump_slots[FUNCTION_COUNT] __attribute__((visibility("hidden")));

/* Called with the slot that was jumped through. Gives the function to go on to. */
entry_point jumps_resolve(entry_point *slot);

static inline void jumps_set(entry_point *slot, entry_point target) {
    __atomic_store_n(slot, target, __ATOMIC_RELEASE);
}
