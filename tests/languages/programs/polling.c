/* Rank 0 sends many messages from a short function, and then polls with another in between. */
#include <mpi.h>

static volatile long sink;

static void pass(int rank) {
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void between(void) {
    sink++;
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 50000; i++)
        pass(rank);
    for (int i = 0, found = 0; rank == 0 && i < 1000000; i++) {
        MPI_Iprobe(1, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        between();
    }
    return MPI_Finalize();
}
