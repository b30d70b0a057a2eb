/* Calls a function of MPI 4 twice if it seems to be there. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier_init(MPI_Comm communicator, MPI_Info info, MPI_Request *request) __attribute__((weak));

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Request request;
    for (int i = 0; i < 2; i++) {
        if (!MPI_Barrier_init)
            puts("absent");
        else
            puts(MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request) == MPI_ERR_OTHER ? "failed" : "worked");
    }
    return MPI_Finalize();
}
