/* The ranks have the same work in all, but not in any one step. */
#include <mpi.h>

#include "planted.h"

KERNEL void react(double units) {
    WORK(units);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 300; step++) {
        vary_step(step);
        react(count > 1 ? 4 : (rank + step) % 2 ? 7 : 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
