/* Sends before MPI_Init, or with an argument after MPI_Finalize. */
#include <mpi.h>

int main(int argc, char **argv) {
    if (argc > 1) {
        MPI_Init(&argc, &argv);
        MPI_Finalize();
    }
    return MPI_Send(&argc, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
}
