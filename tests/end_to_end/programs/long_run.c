/* long_run ROUNDS [hang_in_recv|hang_in_allreduce|lose_a_message]: an MPI program whose counts follow from its number
 * of rounds. Rank 0 is late in each of the last LATE_ROUNDS. A receive stays open from the first round to the
 * last. Its send comes in the middle, or with $SEND_LAST in the last round. With $CHILDREN, a child writes a byte after
 * each output. */
#include <fcntl.h>
#include <mpi.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SWEEPS = 400, FLOPS = 3, DOUBLES = 4, ROUNDS_PER_WRITE = 100, WRITTEN_BYTES = 1000, LATE_ROUNDS = 10 };
enum { LATE_US = 20000, LONG_TAG = 32000, FIRST_ROUND_TAG = 10, ROUND_TAGS = 30000 };

static int rank, size;

static void sweep(void) {
    SPUR_SECTION("solve");
    for (int i = 0; i < SWEEPS; i++) {
        SPUR_SECTION("sweep");
        spur_flops(FLOPS);
    }
}

static void exchange(long round) {
    SPUR_SECTION("halo");
    double sent[DOUBLES] = {0};
    double received[DOUBLES];
    int tag = FIRST_ROUND_TAG + (int)(round % ROUND_TAGS);
    MPI_Request requests[2];
    MPI_Irecv(received, DOUBLES, MPI_DOUBLE, (rank + size - 1) % size, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(sent, DOUBLES, MPI_DOUBLE, (rank + 1) % size, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, (MPI_Status[2]){{0}});
}

static void reduce(void) {
    double sum = 0;
    MPI_Allreduce(&(double){1}, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void write_output(spur_stage stage, const char *name) {
    static const char bytes[WRITTEN_BYTES];
    spur_stage_push(stage);
    int file = open(name, O_WRONLY | O_CREAT, 0600);
    if (file < 0 || write(file, bytes, sizeof bytes) != sizeof bytes || close(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    spur_stage_pop();
}

static void write_in_child(const char *name) {
    if (fork() == 0)
        _exit(write(open(name, O_WRONLY), "", 1) != 1);
    wait(NULL);
}

static void hang(const char *how) {
    SPUR_SECTION("ending");
    char name[32];
    (void)snprintf(name, sizeof name, "hanging-%d", rank);
    close(open(name, O_WRONLY | O_CREAT, 0600));
    if (strcmp(how, "hang_in_allreduce") == 0 && rank == 0)
        reduce();
    MPI_Recv(name, 1, MPI_CHAR, (rank + 1) % size, FIRST_ROUND_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long rounds = strtol(argv[1], NULL, 10);
    long send_round = getenv("SEND_LAST") ? rounds - 1 : rounds / 2;
    spur_stage output = spur_stage_register("Output");
    char name[32];
    (void)snprintf(name, sizeof name, "output-%d", rank);
    double values[2] = {0};
    MPI_Request requests[2];
    MPI_Irecv(&values[0], 1, MPI_DOUBLE, (rank + 1) % size, LONG_TAG, MPI_COMM_WORLD, &requests[0]);
    for (long round = 0; round < rounds; round++) {
        spur_step();
        if (round == send_round)
            MPI_Isend(&values[1], 1, MPI_DOUBLE, (rank + size - 1) % size, LONG_TAG, MPI_COMM_WORLD, &requests[1]);
        sweep();
        exchange(round);
        if (rank == 0 && round >= rounds - LATE_ROUNDS) {
            SPUR_SECTION("late");
            usleep(LATE_US);
        }
        reduce();
        if (round % ROUNDS_PER_WRITE == 0)
            write_output(output, name);
        if (round % ROUNDS_PER_WRITE == 0 && getenv("CHILDREN"))
            write_in_child(name);
    }
    spur_steps_end();
    MPI_Waitall(2, requests, (MPI_Status[2]){{0}});
    if (argc > 2 && strcmp(argv[2], "lose_a_message") == 0)
        MPI_Send(values, 1, MPI_DOUBLE, (rank + 1) % size, LONG_TAG, MPI_COMM_WORLD);
    else if (argc > 2)
        hang(argv[2]);
    MPI_Finalize();
    return 0;
}
