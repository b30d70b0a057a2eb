/* Times MPI_Iprobe on one rank, or on two one way of a 0-byte ping-pong, in nanoseconds of CPU time. It prints what a
 * preloaded tool adds. Calls through it and around it alternate in short stretches and the median
 * counts, since the time of a message changes with the cores that the ranks happen to run on.
 *
 * dlsym would give spur's wrappers too. So the arguments say how far PMPI_Iprobe, PMPI_Send and PMPI_Recv lie from
 * PMPI_Comm_rank in the library's file. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STRETCHES = 15, CALLS = 40000 };

struct functions {
    __typeof__(MPI_Iprobe) *probe;
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
};

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_calls(struct functions mpi, int rank, int size) {
    int found = 0;
    double start_ns = cpu_ns();
    for (int i = 0; i < CALLS; i++) {
        if (size == 1)
            mpi.probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        else if (i % 2 == rank)
            mpi.send(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        else
            mpi.receive(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (cpu_ns() - start_ns) / CALLS;
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median(double *values) {
    qsort(values, STRETCHES, sizeof *values, compare);
    return values[STRETCHES / 2];
}

int main(int count, char **arguments) {
    void *library = dlopen("libmpi.so", RTLD_NOW | RTLD_NOLOAD);
    if (!library || count != 4)
        return 2;
    char *known = dlsym(library, "PMPI_Comm_rank");
    struct functions bare = {(void *)(known + strtol(arguments[1], NULL, 10)),
                             (void *)(known + strtol(arguments[2], NULL, 10)),
                             (void *)(known + strtol(arguments[3], NULL, 10))};
    int rank = 0;
    int size = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double added_ns[STRETCHES];
    for (int i = 0; i < STRETCHES; i++) {
        double own_ns = time_calls(bare, rank, size);
        added_ns[i] = time_calls((struct functions){MPI_Iprobe, MPI_Send, MPI_Recv}, rank, size) - own_ns;
    }
    if (rank == 0)
        printf("= %f\n", median(added_ns));
    return MPI_Finalize();
}
