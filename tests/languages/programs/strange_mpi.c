/* Its one reduction puts each argument into a digit of the result. */
#include "strange_mpi.h"

int MPI_Init(int *argc, char ***argv) {
    return argc || argv;
}

int MPI_Allreduce(const long *from, long *to, int count, int type, int operation, MPI_Comm communicator) {
    *to = ((((*from * 10 + count) * 10 + type) * 10 + operation) * 10 + communicator.kind) * 10 + communicator.number;
    return 7;
}

int MPI_Finalize(void) {
    return 0;
}

#ifdef WITH_PROFILING_NAMES
__typeof__(MPI_Init) PMPI_Init __attribute__((alias("MPI_Init")));
__typeof__(MPI_Allreduce) PMPI_Allreduce __attribute__((alias("MPI_Allreduce")));
#endif
