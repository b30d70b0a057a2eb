/* A hybrid program whose triangular loop is shared out in equal blocks. Mended, it has a dynamic schedule. */
#include <mpi.h>
#include <omp.h>

#include "planted.h"

enum { ROWS = 200 };

KERNEL void eliminate(int row) {
    WORK(0.2 * row / ROWS);
}

int main(int count, char **arguments) {
    int provided = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    omp_set_schedule(count > 1 ? omp_sched_dynamic : omp_sched_static, 0);
    for (int step = 0; step < 120; step++) {
#pragma omp parallel for schedule(runtime)
        for (int row = 0; row < ROWS; row++)
            eliminate(row);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
