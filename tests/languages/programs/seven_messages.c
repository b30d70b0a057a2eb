/* Rank 0 sends 7 messages of 100 bytes to rank 1: from main, or with -DEARLY from a constructor. MPI_Send is called
 * through a pointer in constant data. */
#include <mpi.h>

int (*const senders[])(const void *, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, PMPI_Send};

#ifdef EARLY
__attribute__((constructor))
#endif
static void
exchange(void) {
    int is_started = 0;
    int rank = 0;
    int data[25] = {0};
    MPI_Initialized(&is_started);
    if (!is_started)
        MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 7; i++) {
        if (rank == 0)
            senders[i % 2](data, 25, MPI_INT, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, 25, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

int main(void) {
#ifndef EARLY
    exchange();
#endif
    return 0;
}
