/* A list is never emptied, so each step takes longer than the last. It marks its steps. */
#include <mpi.h>
#include <spur/spur.h>

#include "planted.h"

KERNEL void advance(double units) {
    WORK(units);
}

KERNEL void search_list(double units) {
    WORK(units);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 100; step++) {
        spur_step();
        advance(6);
        search_list(count > 1 || step < 20 ? 1 : 1 + 0.25 * (step - 20));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
