/* Each value has a message of its own. Mended, they go in one. */
#include <mpi.h>

#include "planted.h"

enum { VALUES = 10000 };

static double values[VALUES];

KERNEL void relax(double units) {
    WORK(units);
}

KERNEL void exchange(int partner, int at_once) {
    for (int first = 0; first < VALUES; first += at_once)
        MPI_Sendrecv_replace(values + first, at_once, MPI_DOUBLE, partner, 0, partner, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 200; step++) {
        vary_step(step);
        relax(3);
        exchange(1 - rank, count > 1 ? VALUES : 1);
    }
    return MPI_Finalize();
}
