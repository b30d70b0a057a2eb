/* Nothing is wrong. Its mended form has the hottest function twice as fast. */
#include <mpi.h>

#include "planted.h"

KERNEL void compute_forces(double units) {
    WORK(units);
}

KERNEL void integrate(double units) {
    WORK(units);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 200; step++) {
        vary_step(step);
        compute_forces(count > 1 ? 4 : 8);
        integrate(2);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
