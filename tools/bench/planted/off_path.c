/* The hottest function runs on rank 1, which waits for rank 0 all the same. The mended form has the longer of rank 0's
 * two twice as fast. */
#include <mpi.h>

#include "planted.h"

KERNEL void solve_fluid(double units) {
    WORK(units);
}

KERNEL void move_boundary(double units) {
    WORK(units);
}

KERNEL void solve_solid(double units) {
    WORK(units);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 150; step++) {
        vary_step(step);
        if (rank == 0) {
            solve_fluid(count > 1 ? 3.5 : 7);
            move_boundary(5);
        } else {
            solve_solid(8);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
