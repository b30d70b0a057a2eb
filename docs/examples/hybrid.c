/* Perfectly even work for each rank's OpenMP threads, and a reduction after each step. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 40, POINTS = 2000000 };

int main(int count, char **arguments) {
    int provided = 0;
    int rank = 0;
    double total = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        double sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < POINTS; i++)
            sum += sin(i + step);
        MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("total %g\n", total);
    return MPI_Finalize();
}
