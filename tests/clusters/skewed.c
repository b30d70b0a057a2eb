/* An MPI program on a host with bad clocks. It passes a number around a ring through wildcard receives, which any
 * stray message would spoil, and prints its rank and $GREETING. With the argument "hang", it never finishes. With
 * $STOP_RECORDING, it forbids itself to write files after MPI_Init, and lingers until spur's threads have ended. With
 * $STEP_COUNT, the ranks first take turns at being late for a barrier, and each notes when it truly came. $FILLING is a
 * number of calls that come before that, and only fill the trace.
 *
 * No namespace shifts the wall clock or makes a clock drift, so the program replaces clock_gettime, for spur too. */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool in_main;

static int64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now) {
    if (syscall(SYS_clock_gettime, clock, now) != 0)
        return -1;
    /* spur reads the wall clock as the process starts. MPI's timed waits need the true one. */
    if (clock == CLOCK_REALTIME && !in_main)
        now->tv_sec -= number_in("WALL_CLOCK_BEHIND_S");
    int64_t period = clock == CLOCK_MONOTONIC ? number_in("CLOCK_GAINS_ONE_IN") : 0;
    if (period > 0) {
        int64_t now_ns = now->tv_sec * 1000000000 + now->tv_nsec;
        now_ns += now_ns / period;
        *now = (struct timespec){now_ns / 1000000000, now_ns % 1000000000};
    }
    return 0;
}

static void take_turns(int rank, int size, int64_t step_count) {
    char name[32];
    (void)snprintf(name, sizeof name, "arrivals%d", rank);
    FILE *arrivals = fopen(name, "w");
    for (int64_t step = 0; step < step_count; step++) {
        if (step % size == rank)
            usleep(10000 * (rank + 1));
        struct timespec now = {0, 0};
        clock_gettime(CLOCK_REALTIME, &now);
        MPI_Barrier(MPI_COMM_WORLD);
        fprintf(arrivals, "%ld%09ld\n", now.tv_sec, now.tv_nsec);
    }
    if (fclose(arrivals) != 0)
        abort();
}

int main(int argc, char **argv) {
    in_main = true;
    int rank = 0;
    int size = 0;
    int received = -1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (getenv("STOP_RECORDING"))
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (getenv("STOP_RECORDING"))
        usleep(1500000);
    for (int64_t left = number_in("FILLING"); left > 0; left--)
        MPI_Bcast(&received, 1, MPI_INT, 0, MPI_COMM_SELF);
    if (getenv("FILLING"))
        MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (getenv("STEP_COUNT"))
        take_turns(rank, size, number_in("STEP_COUNT"));
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (argc > 1 && fclose(fopen("hanging", "w")) == 0)
        for (;;)
            pause();
    if (getenv("GREETING"))
        printf("%d %s\n", rank, getenv("GREETING"));
    usleep(300000);
    MPI_Finalize();
    return received != (rank + size - 1) % size;
}
