/* Rank 1 waits for a value that rank 0 has ready, but sends only after its work. */
#include <mpi.h>

#include "planted.h"

KERNEL void sweep(double units) {
    WORK(units);
}

KERNEL void pass_edge(int rank) {
    double edge = 0;
    if (rank == 0)
        MPI_Send(&edge, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&edge, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 200; step++) {
        vary_step(step);
        if (rank == 1 || count > 1)
            pass_edge(rank);
        sweep(5);
        if (rank == 0 && count == 1)
            pass_edge(rank);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
