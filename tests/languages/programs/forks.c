/* Each rank takes part in an all-to-all of 1000 bytes a pair and a broadcast of 10. Then rank 0 forks as many children
 * as the argument says. */
#include <mpi.h>
#include <spur/spur.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static char sent[2000], received[2000];
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    {
        SPUR_SECTION("solve");
        MPI_Alltoall(sent, 1000, MPI_CHAR, received, 1000, MPI_CHAR, MPI_COMM_WORLD);
        MPI_Bcast(sent, 10, MPI_CHAR, 1, MPI_COMM_WORLD);
    }
    for (long child = strtol(argv[1], NULL, 10); rank == 0 && child > 0; child--) {
        if (fork() == 0) {
            { SPUR_SECTION("checkpoint"); }
            _exit(1);
        }
        wait(NULL);
    }
    return MPI_Finalize();
}
