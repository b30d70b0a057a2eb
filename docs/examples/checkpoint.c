/* Every rank keeps a log, line by line, and rank 0 writes the restart file for all. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 5, CELLS = 1 << 21, LINES = 4000 };

__attribute__((noinline)) static void relax(double *cells, FILE *log) {
    for (int i = 0; i < CELLS; i++)
        cells[i] = 0.5 * cells[i] + 1;
    for (int line = 0; line < LINES; line++) {
        (void)fprintf(log, "cell %d is %g\n", line, cells[line]);
        (void)fflush(log);
    }
}

__attribute__((noinline)) static void checkpoint(const double *all, size_t count) {
    FILE *file = fopen("restart.dat", "w");
    if (!file || fwrite(all, sizeof *all, count, file) != count || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int count, char **arguments) {
    int rank = 0;
    int size = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char name[32];
    (void)snprintf(name, sizeof name, "log_%d.txt", rank);
    FILE *log = fopen(name, "w");
    double *cells = calloc(CELLS, sizeof *cells);
    double *all = calloc((size_t)size * CELLS, sizeof *all);
    if (!log || !cells || !all)
        abort();
    for (int step = 0; step < STEPS; step++) {
        relax(cells, log);
        MPI_Gather(cells, CELLS, MPI_DOUBLE, all, CELLS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (rank == 0)
            checkpoint(all, (size_t)size * CELLS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    free(all);
    free(cells);
    (void)fclose(log);
    return MPI_Finalize();
}
