/* One rank has three times the cells of the other, and the memory's bandwidth limits both. */
#include <mpi.h>
#include <stdlib.h>

#include "planted.h"

enum { QUARTER = 8000000 };

KERNEL void sweep(double *cells, long count) {
    for (long i = 0; i < count; i++)
        cells[i] = 0.5 * cells[i] + 1;
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long cell_count = (long)QUARTER * (count > 1 ? 2 : rank == 0 ? 3 : 1);
    double *cells = calloc(cell_count, sizeof *cells);
    if (!cells)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int step = 0; step < 150; step++) {
        sweep(cells, cell_count);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(cells);
    return MPI_Finalize();
}
