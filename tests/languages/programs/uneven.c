/* uneven STEPS [sleep|deadlock]. In each step, rank 1 spends 20 ms in pressure where the others spend 5, and all spend
 * 10 in advect. Comments mark the lines that the tests look for. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;
static int rank;

static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static __attribute__((noipa)) void pressure(double ms) {
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 20000; i++)
            sink += i; /* hot */
}

static __attribute__((noipa)) void advect(double ms) {
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 20000; i++)
            sink -= i;
}

static __attribute__((noipa)) double residual(void) {
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* waits */
    return sum;
}

static __attribute__((noipa)) void read_input(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(rank == 1 ? 80000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    sink++;
}

static __attribute__((noipa)) void exchange(void) {
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* hangs */
    sink += value;
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *fault = count > 2 ? arguments[2] : "";
    for (long step = strtol(arguments[1], NULL, 10); step > 0; step--) {
        advect(10);
        if (strcmp(fault, "sleep") == 0)
            read_input();
        pressure(rank == 1 && !*fault ? 20 : 5);
        sink += residual(); /* calls */
    }
    if (strcmp(fault, "deadlock") == 0)
        exchange();
    return MPI_Finalize();
}
