/* An MPI program for three ranks whose figures are known. Rank 2 keeps rank 1 waiting once, in Solve/halo, and prints
 * for how long by the clock that both share. With the argument "hang", it never sends, and rank 1 waits for ever. */
#include <mpi.h>
#include <spur/spur.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void late_message(int rank, int hang) {
    SPUR_SECTION("halo");
    double times_s[2] = {0, 0};
    if (rank == 2) {
        usleep(800000);
        if (hang && fclose(fopen("hanging", "w")) == 0)
            for (;;)
                pause();
        times_s[0] = now_s();
        MPI_Send(times_s, 2, MPI_DOUBLE, 1, 99, MPI_COMM_WORLD);
    } else if (rank == 1) {
        double entered_s = now_s();
        MPI_Recv(times_s, 2, MPI_DOUBLE, 2, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("%.9f\n", times_s[0] - entered_s);
    }
}

int main(int argc, char **argv) {
    static double sent[100];
    static double received[100];
    spur_event multiply = spur_event_register("multiply");
    spur_stage_push(spur_stage_register("Setup"));
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Bcast(sent, 10, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    spur_stage_pop();

    spur_stage_push(spur_stage_register("Solve"));
    for (int step = 0; step < 50; step++) {
        for (int i = 0; i <= rank; i++) {
            spur_event_begin(multiply);
            spur_flops(600);
            spur_flops(400);
            spur_event_end(multiply);
        }
        SPUR_SECTION("shift");
        MPI_Sendrecv(sent, 10 * (rank + 1), MPI_DOUBLE, (rank + 1) % 3, 1, received, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 1,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, sent, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    late_message(rank, argc > 1);
    spur_stage_pop();

    spur_stage_push(spur_stage_register("Output"));
    MPI_Gather(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    spur_event_begin(multiply);
    spur_flops(7);
    spur_event_end(multiply);
    spur_stage_pop();
    return 0;
}
