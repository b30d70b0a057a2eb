/* A large message is to move while its receiver computes, but moves only once that comes back to MPI. Mended, the
 * receiver lets MPI make progress. */
#include <mpi.h>

#include "planted.h"

enum { HALO_BYTES = 1 << 18, PIECES = 50 };

static char halo[HALO_BYTES];

KERNEL void interior(double units) {
    WORK(units);
}

KERNEL void send_halo(void) {
    MPI_Send(halo, HALO_BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
}

int main(int count, char **arguments) {
    int rank = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 200; step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 1)
            MPI_Irecv(halo, HALO_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        interior(rank == 0 ? 0.2 : 0);
        if (rank == 0)
            send_halo();
        for (int piece = 0, is_done = 0; piece < PIECES; piece++) {
            interior(5.0 / PIECES);
            if (count > 1)
                MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        }
        if (rank == 1)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
