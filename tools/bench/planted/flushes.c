/* Each line of a log is flushed. */
#include <mpi.h>
#include <stdio.h>

#include "planted.h"

enum { LINES = 20000 };

KERNEL void advance(double units) {
    WORK(units);
}

KERNEL void write_log(int rank, int flushes) {
    FILE *log = fopen(rank == 0 ? "log.0" : "log.1", "a");
    for (int line = 0; log && line < LINES; line++)
        if (fputs("converged\n", log) < 0 || (flushes && fflush(log) != 0))
            MPI_Abort(MPI_COMM_WORLD, 1);
    if (!log || fclose(log) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 100; step++) {
        vary_step(step);
        advance(6);
        write_log(rank, count == 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
