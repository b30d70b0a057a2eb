/* Binds the wrappers to the process's MPI. */
#include "recorder/sources/mpi/abi.h"

#include <stdlib.h>
#include <string.h>

#include "formats/journal/variables.h"
#include "recorder/sources/mpi/wrappers.h"

struct abi abi = {.lock = PTHREAD_MUTEX_INITIALIZER};
struct real_functions real;

#ifdef OPEN_MPI
/* Open MPI's predefined handles are the addresses of its variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) ((type)binding->find_variable(#variable))
#endif

bool spur_internal_bind_mpi(const struct mpi_binding *binding) {
    bool complete = binding->host->version == RECORDER_HOST_VERSION;
    abi.host = binding->host;
    abi.pause = binding->pause;
    abi.resume = binding->resume;
#define X(name) complete &= (abi.name = binding->find_function("PMPI_" #name)) != NULL;
    MPI_QUERIES(X)
#undef X
    abi.world = MPI_COMM_WORLD;
    abi.self = MPI_COMM_SELF;
    abi.null_communicator = MPI_COMM_NULL;
    abi.Group_size = binding->find_function("PMPI_Group_size");
    abi.null_group = MPI_GROUP_NULL;
    abi.byte = MPI_BYTE;
    abi.null_type = MPI_DATATYPE_NULL;
    abi.null_request = MPI_REQUEST_NULL;
#ifdef OPEN_MPI
    abi.done_request = binding->find_variable("ompi_request_empty");
    abi.report_request_errors = binding->find_function("ompi_errhandler_request_invoke");
#endif
    abi.no_process_message = MPI_MESSAGE_NO_PROC;
    abi.no_op = MPI_NO_OP;
    abi.folds_polls = !variable_is_on(NO_FOLD_VARIABLE);
    if (!complete || !abi.world || !abi.byte)
        return false;
    int is_up = 0;
    abi.Initialized(&is_up);
    abi.is_down = !is_up;
    abi.are_jumps_watched = abi.host->jumps->is_watched;
    __atomic_store_n(&abi.host->jumps->before_jump, call_before_jump, __ATOMIC_RELEASE);
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        if (!binding->functions[i])
            continue;
        memcpy(wrappers[i].real, &binding->functions[i], sizeof(entry_point));
        binding->functions[i] = wrappers[i].function;
    }
    return true;
}

void abi_set_profiling_level(int level) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_paused;
    if (level != 0 && level != 1)
        return;
    pthread_mutex_lock(&lock);
    if (is_paused != (level == 0))
        (is_paused ? abi.resume : abi.pause)();
    is_paused = level == 0;
    pthread_mutex_unlock(&lock);
}

void abi_out_of_memory(void) {
    abi.host->stop("out of memory");
}
