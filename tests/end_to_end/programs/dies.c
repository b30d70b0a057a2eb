/* dies HOW: every rank ends 50,000 events and meets the others. Then rank 1 ends as HOW says, while the others wait for
 * it. With `well`, all end 3,000,000 more, rank 0 prints "done", and each exits with 0. */
#include <mpi.h>
#include <signal.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile long bottom = -1;

static void work(long count) {
    for (long i = 0; i < count; i++) {
        SPUR_SECTION("work");
    }
}

static long descend(long depth) { /* NOLINT(misc-no-recursion): it is meant to overflow the stack */
    volatile char frame[512];
    frame[0] = (char)depth;
    { SPUR_SECTION("deep"); }
    return depth == bottom ? 0 : descend(depth + 1) + frame[0];
}

static void die(const char *how) {
    volatile int *wild = mmap(NULL, sizeof *wild, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(how, "segfault") == 0)
        *wild = 1;
    else if (strcmp(how, "overflow") == 0)
        descend(0);
    else if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    else if (strcmp(how, "exit") == 0)
        exit(5);
    else if (strcmp(how, "term") == 0 || strcmp(how, "kill") == 0)
        raise(how[0] == 't' ? SIGTERM : SIGKILL);
    fclose(fopen("hanging", "w"));
    pause();
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(50000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(argv[1], "well") == 0)
        work(3000000);
    else if (rank == 1)
        die(argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        puts("done");
    MPI_Finalize();
    return 0;
}
