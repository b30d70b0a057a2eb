/* The regions of MPI's functions. */
#include "recorder/mpi/call.h"

uint32_t function_regions[FUNCTION_COUNT];

uint32_t call_define_region(enum mpi_function function) {
    static const struct {
        const char *name;
        enum region_role role;
    } functions[FUNCTION_COUNT] = {
#define X(name, role) {"MPI_" #name, role},
        MPI_FUNCTIONS(X)
#undef X
    };
    uint32_t region = abi.host->region(functions[function].name, REGION_MPI, functions[function].role);
    __atomic_store_n(&function_regions[function], region, __ATOMIC_RELEASE);
    return region;
}
