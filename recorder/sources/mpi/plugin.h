/* The contract between the preloaded library, which knows no MPI, and the wrappers that are built for one MPI's ABI. */
#pragma once

#include "recorder/core/host.h"
#include "recorder/loading/jumps.h"
#include "recorder/sources/mpi/names.h"

enum mpi_function {
#define X(name, role) FUNCTION_##name,
    MPI_FUNCTIONS(X)
#undef X
        FUNCTION_COUNT
};

struct mpi_binding {
    const struct recorder_host *host;
    /* Finds a function, or a variable, of the MPI that the process has loaded. NULL if it has none. */
    void *(*find_function)(const char *name);
    void *(*find_variable)(const char *name);
    /* Comes filled with MPI's own functions, or NULL. The wrappers put themselves in their place. */
    entry_point *functions;
    void (*pause)(void), (*resume)(void); /* spur_pause and spur_resume */
};

/* The one name that a library of wrappers exports. If it gives false, it has changed nothing. */
__attribute__((visibility("default"))) bool spur_internal_bind_mpi(const struct mpi_binding *binding);
