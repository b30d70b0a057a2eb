/* Another profiling tool, which prints a line for each barrier. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm communicator) {
    puts("barrier");
    return PMPI_Barrier(communicator);
}
