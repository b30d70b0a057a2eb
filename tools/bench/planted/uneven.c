/* Rank 0 has three times the particles. The mesh is even. */
#include <mpi.h>

#include "planted.h"

KERNEL void push_particles(double units) {
    WORK(units);
}

KERNEL void update_mesh(double units) {
    WORK(units);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 200; step++) {
        vary_step(step);
        update_mesh(2);
        push_particles(count > 1 ? 6 : rank == 0 ? 9 : 3);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
