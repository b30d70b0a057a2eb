/* When the core measures the hosts' clocks against each other. */
#pragma once

#include "recorder/sources/mpi/abi.h"

static inline void clocks_at_init(void) {
    int size = 0;
    abi.Comm_size(abi.world, &size);
    if (size > 1)
        abi.host->clock_offsets_begin();
}

static inline void clocks_at_finalize(void) {
    abi.host->mpi_ends();
}
