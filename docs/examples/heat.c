/* Heat flow on a plate that is cut into strips, one per rank. The last rank gets twice the rows, so the others wait.
 *
 *     mpicc -O2 heat.c $(pkg-config --cflags --libs spur) -o heat
 *     spur record -o heat.spur -- mpirun -np 4 ./heat */
#include <mpi.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 1024, ROWS = 256, STEPS = 400 };

static void exchange_edges(double *plate, int rows, int above, int below) {
    SPUR_SECTION("exchange");
    MPI_Request requests[4];
    MPI_Irecv(plate, COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plate + (rows + 1) * COLUMNS, COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(plate + COLUMNS, COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(plate + rows * COLUMNS, COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Gives the sum of the squared changes. */
static double relax(const double *from, double *to, int rows) {
    SPUR_SECTION("relax");
    double change = 0;
    for (int row = 1; row <= rows; row++) {
        for (int at = row * COLUMNS + 1; at < (row + 1) * COLUMNS - 1; at++) {
            to[at] = 0.25 * (from[at - 1] + from[at + 1] + from[at - COLUMNS] + from[at + COLUMNS]);
            change += (to[at] - from[at]) * (to[at] - from[at]);
        }
    }
    spur_flops(7.0 * rows * (COLUMNS - 2));
    return change;
}

int main(int argc, char **argv) {
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    spur_stage_push(spur_stage_register("Setup"));
    int rows = rank == size - 1 ? 2 * ROWS : ROWS;
    int cells = (rows + 2) * COLUMNS;
    double *plates = malloc(2 * (size_t)cells * sizeof *plates);
    if (!plates)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    for (int at = 0; at < 2 * cells; at++)
        plates[at] = at % COLUMNS == 0 ? 100 : 20;
    spur_stage_pop();

    spur_stage_push(spur_stage_register("Solve"));
    double change = 0;
    for (int step = 0; step < STEPS; step++) {
        double *plate = plates + step % 2 * cells;
        exchange_edges(plate, rows, rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < size - 1 ? rank + 1 : MPI_PROC_NULL);
        change = relax(plate, plates + (step + 1) % 2 * cells, rows);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    spur_stage_pop();

    if (rank == 0)
        printf("squared change after %d steps: %g\n", STEPS, change);
    free(plates);
    MPI_Finalize();
    return 0;
}
