/* Random messages that cannot deadlock: random_traffic SEED ROUNDS. Every rank draws the same plan, starts its sends
 * and receives of a round in random ways, and only then completes them. It writes each to the file log.RANK, as
 * `spur dump` words it. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_MESSAGES = 40, MAX_COUNT = 20000, COMMUNICATORS = 3 };

static uint64_t plan;
static MPI_Comm communicators[COMMUNICATORS];
static const char *const names[COMMUNICATORS] = {"MPI_COMM_WORLD", "copy", "reversed"};
static int rank, size;
static FILE *log_file;

static int draw(uint64_t *state, int limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)limit);
}

static int rank_in(int communicator, int world_rank) {
    return communicator == 2 ? size - 1 - world_rank : world_rank;
}

struct round {
    MPI_Request requests[2 * MAX_MESSAGES];
    MPI_Request persistent[2 * MAX_MESSAGES];
    int count, persistent_count;
};

static void start_persistent(struct round *round) {
    MPI_Start(&round->requests[round->count]);
    round->persistent[round->persistent_count++] = round->requests[round->count];
}

/* Tags are unique within a round, so that a wildcard source cannot take another message. */
static void start_message(struct round *round, int tag) {
    static double out[MAX_COUNT];
    static double in[MAX_MESSAGES][MAX_COUNT];
    int from = draw(&plan, size);
    int to = draw(&plan, size);
    int on = draw(&plan, COMMUNICATORS);
    int count = draw(&plan, 4) ? draw(&plan, 20) : draw(&plan, MAX_COUNT);
    int wide = draw(&plan, 2);
    int send_way = draw(&plan, 3);
    int receive_way = draw(&plan, 4);
    MPI_Datatype type = wide ? MPI_DOUBLE : MPI_CHAR;
    if (rank == from) {
        (send_way == 0 ? MPI_Send_init
         : send_way == 1
             ? MPI_Isend
             : MPI_Issend)(out, count, type, rank_in(on, to), tag, communicators[on], &round->requests[round->count]);
        if (send_way == 0)
            start_persistent(round);
        round->count++;
        fprintf(log_file, "isend comm=%s peer=%d tag=%d bytes=%d\n", names[on], rank_in(on, to), tag,
                count * (wide ? 8 : 1));
    }
    if (rank == to) {
        (receive_way & 1 ? MPI_Recv_init : MPI_Irecv)(in[tag], MAX_COUNT, type,
                                                      receive_way & 2 ? MPI_ANY_SOURCE : rank_in(on, from), tag,
                                                      communicators[on], &round->requests[round->count]);
        if (receive_way & 1)
            start_persistent(round);
        round->count++;
        fprintf(log_file, "irecv_done comm=%s peer=%d tag=%d bytes=%d\n", names[on], rank_in(on, from), tag,
                count * (wide ? 8 : 1));
    }
}

static void complete(struct round *round, int way) {
    int indices[2 * MAX_MESSAGES];
    int flag = 0;
    for (int found = 0; way == 0 && found != MPI_UNDEFINED;)
        MPI_Waitany(round->count, round->requests, &found, MPI_STATUS_IGNORE);
    for (int found = 0; (way == 1 || way == 2) && found != MPI_UNDEFINED;)
        (way == 1 ? MPI_Waitsome : MPI_Testsome)(round->count, round->requests, &found, indices, MPI_STATUSES_IGNORE);
    for (int i = round->count - 1; way == 3 && i >= 0; i -= flag)
        MPI_Test(&round->requests[i], &flag, MPI_STATUS_IGNORE);
    while (way == 4 && !flag)
        MPI_Testall(round->count, round->requests, &flag, MPI_STATUSES_IGNORE);
    MPI_Waitall(round->count, round->requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < round->persistent_count; i++)
        MPI_Request_free(&round->persistent[i]);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 64;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    communicators[0] = MPI_COMM_WORLD;
    MPI_Comm_dup(MPI_COMM_WORLD, &communicators[1]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &communicators[2]);
    for (int i = 1; i < COMMUNICATORS; i++)
        MPI_Comm_set_name(communicators[i], names[i]);
    char path[32];
    (void)snprintf(path, sizeof path, "log.%d", rank);
    log_file = fopen(path, "w");
    plan = strtoull(argv[1], NULL, 10);
    uint64_t own = plan + (uint64_t)rank;
    for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
        struct round round = {.count = 0};
        for (int tag = draw(&plan, MAX_MESSAGES); tag >= 0; tag--)
            start_message(&round, tag);
        complete(&round, draw(&own, 6));
        MPI_Barrier(communicators[draw(&plan, COMMUNICATORS)]);
    }
    fclose(log_file);
    MPI_Finalize();
    return 0;
}
