/* pausing SEED ROUNDS, on two ranks. Rank 0 sends on few tags, rank 1 receives in many ways, and both make collectives.
 * Each pauses and resumes on its own at random, with requests under way. Rank 1 prints how many messages had both ends
 * recorded. At last, both recording, it waits 0.2 s for a message and 0.2 s in a barrier. It ends while it is paused.
 */
#include <mpi.h>
#include <spur/spur.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_MESSAGES = 100, TAGS = 3, LATE_US = 200000 };

static uint64_t plan, own;
static bool is_paused;
static int rank, whole_count;

static int draw(uint64_t *state, int limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)limit);
}

static void perhaps_switch(int rarity) {
    if (draw(&own, rarity) == 0)
        ((is_paused = !is_paused) ? spur_pause : spur_resume)();
}

struct message {
    int is_send_paused;
    MPI_Request request;
};

static void start(struct message *message, int tag) {
    int way = draw(&own, 4);
    *message = (struct message){is_paused, MPI_REQUEST_NULL};
    if (rank == 0 && way < 2) {
        MPI_Send(&message->is_send_paused, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    } else if (rank == 0) {
        MPI_Isend(&message->is_send_paused, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &message->request);
    } else if (way == 0) {
        MPI_Recv(&message->is_send_paused, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        whole_count += !message->is_send_paused && !is_paused;
    } else {
        MPI_Irecv(&message->is_send_paused, 1, MPI_INT, way == 1 ? MPI_ANY_SOURCE : 0, way == 2 ? MPI_ANY_TAG : tag,
                  MPI_COMM_WORLD, &message->request);
    }
}

static void finish(struct message *message) {
    if (message->request == MPI_REQUEST_NULL)
        return;
    MPI_Wait(&message->request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    whole_count += !message->is_send_paused && !is_paused;
}

static void play_round(MPI_Win window) {
    struct message messages[MOST_MESSAGES];
    MPI_Request barriers[2];
    int count = 1 + draw(&plan, draw(&plan, 8) ? 8 : MOST_MESSAGES);
    int rarity = draw(&own, 2) ? 4 : 400;
    for (int i = 0; i < count; i++, perhaps_switch(rarity))
        start(&messages[i], draw(&plan, TAGS));
    for (int i = 0; i < 2; i++, perhaps_switch(rarity))
        MPI_Ibarrier(MPI_COMM_WORLD, &barriers[i]);
    for (int i = 0; i < 2 * count; i++, perhaps_switch(rarity))
        finish(&messages[i < count ? draw(&own, count) : i - count]);
    for (int i = 0, first = draw(&own, 2); i < 2; i++, perhaps_switch(rarity))
        MPI_Wait(&barriers[i != first], MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    int kind = draw(&plan, 3);
    if (kind == 0)
        MPI_Win_fence(0, window);
    else if (kind == 1)
        MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    else
        MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

/* Rank 1 alone is paused for more messages than one record counts, and for more tags than are counted at once. */
static void play_long_pause(void) {
    int value = 0;
    if (rank == 1)
        spur_pause();
    for (int i = 0; i < 10000; i++) {
        if (rank == 0)
            MPI_Send(&value, 1, MPI_INT, 1, i < 9000 ? 0 : i, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 0, i < 9000 ? 0 : i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 1)
        spur_resume();
}

static void be_late(void) {
    SPUR_SECTION("late");
    int value = 0;
    if (rank == 0) {
        usleep(LATE_US);
        MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        usleep(LATE_US);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("%d\n", ++whole_count);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 64;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    plan = strtoull(argv[1], NULL, 10);
    own = 1000 * plan + (uint64_t)rank;
    MPI_Win window;
    void *memory = NULL;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--)
        play_round(window);
    if (is_paused)
        spur_resume();
    play_long_pause();
    MPI_Win_free(&window);
    be_late();
    if (rank == 1)
        spur_pause();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    (void)fflush(stdout);
    _exit(0);
}
