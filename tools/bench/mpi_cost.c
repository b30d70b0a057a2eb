/* Prints the CPU time, in nanoseconds, of an MPI_Iprobe on one rank, or on two of one way of a 0-byte ping-pong. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { WARM_CALLS = 20000, CALLS = 500000 };

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void call(int rank, int size, int count) {
    int found = 0;
    for (int i = 0; i < count; i++) {
        if (size == 1)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        else if (i % 2 == rank)
            MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int count, char **arguments) {
    int rank = 0;
    int size = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    call(rank, size, WARM_CALLS);
    double start_ns = cpu_ns();
    call(rank, size, CALLS);
    if (rank == 0)
        printf("= %f\n", (cpu_ns() - start_ns) / CALLS);
    return MPI_Finalize();
}
