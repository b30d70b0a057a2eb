/* MPI programs with one planted fault each; the argument names it. Work is sleep, so that the times hold with more
 * ranks than cores. Those that hang make the file `hanging.RANK` just before. */
#include <mpi.h>
#include <spur/spur.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { ROUNDS = 8, LATE_MS = 300 };

static int rank, size, next, previous;
static double out[1 << 16], in[1 << 16];

static void work(const char *name, int milliseconds) {
    spur_event event = spur_event_register(name);
    spur_event_begin(event);
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    spur_event_end(event);
}

static void reduce(void) {
    SPUR_SECTION("norm");
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void exchange(void) {
    SPUR_SECTION("halo");
    MPI_Request requests[2];
    MPI_Irecv(in, 100, MPI_DOUBLE, previous, 1, WORLD, &requests[0]);
    MPI_Isend(out, 100, MPI_DOUBLE, next, 1, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void healthy(void) {
    for (int round = 0; round < 2; round++) {
        work("solve", 1000);
        reduce();
    }
}

/* The decoy `solve` is the longer event on most ranks. */
static void slow_rank(void) {
    for (int round = 0; round < ROUNDS; round++) {
        work("assemble", rank == 2 ? 70 : 10);
        exchange();
        work("solve", 30);
        reduce();
    }
}

/* Every rank waits for the one before it, but only the first is slow. */
static void pipeline(void) {
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 0)
            work("produce", 60);
        else
            MPI_Recv(in, 1, MPI_DOUBLE, previous, 2, WORLD, IGNORE);
        work("filter", 5);
        if (next != 0)
            MPI_Send(out, 1, MPI_DOUBLE, next, 2, WORLD);
    }
}

static void late_root(void) {
    for (int round = 0; round < ROUNDS; round++) {
        work("read_input", rank == 1 ? 50 : 1);
        MPI_Bcast(out, 10, MPI_DOUBLE, 1, WORLD);
        work("solve", 30);
    }
}

static void serial_section(void) {
    for (int round = 0; round < ROUNDS; round++) {
        work("solve", 30);
        MPI_Gather(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, 0, WORLD);
        if (rank == 0)
            work("write_output", 50);
        MPI_Barrier(WORLD);
    }
}

/* Over the whole run, all ranks take equally long. */
static void rotating(void) {
    for (int round = 0; round < ROUNDS; round++) {
        work("refine", round % size == rank ? 80 : 5);
        reduce();
        work("solve", 30);
        reduce();
    }
}

static void be_late(void) {
    MPI_Barrier(WORLD);
    work("late", rank == 0 ? LATE_MS : 0);
}

/* Rank 0 is late once for each kind of call. */
static void kinds(void) {
    MPI_Request request;
    MPI_Message message;
    be_late();
    {
        SPUR_SECTION("probe");
        if (rank == 0)
            MPI_Send(out, 1, MPI_DOUBLE, 1, 3, WORLD);
        if (rank == 2)
            MPI_Send(out, 1, MPI_DOUBLE, 1, 4, WORLD);
        if (rank == 1) {
            MPI_Probe(0, MPI_ANY_TAG, WORLD, IGNORE);
            MPI_Recv(in, 1, MPI_DOUBLE, 2, 4, WORLD, IGNORE);
            MPI_Recv(in, 1, MPI_DOUBLE, 0, 3, WORLD, IGNORE);
        }
    }
    be_late();
    if (rank == 0)
        MPI_Send(out, 1, MPI_DOUBLE, 1, 5, WORLD);
    if (rank == 1) {
        MPI_Mprobe(MPI_ANY_SOURCE, 5, WORLD, &message, IGNORE);
        MPI_Mrecv(in, 1, MPI_DOUBLE, &message, IGNORE);
    }
    be_late();
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE);

    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    be_late();
    MPI_Neighbor_alltoall(out, 1, MPI_DOUBLE, in, 1, MPI_DOUBLE, line);

    MPI_Comm half;
    MPI_Comm bridge;
    MPI_Comm_split(WORLD, rank < 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 6, &bridge);
    be_late();
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, bridge);

    MPI_Win window;
    MPI_Win_create(in, sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, window);
    be_late();
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void announce(void) {
    char name[32];
    (void)snprintf(name, sizeof name, "hanging.%d", rank);
    (void)fclose(fopen(name, "w"));
}

static void stay(const char *name) {
    spur_event_begin(spur_event_register(name));
    announce();
    for (;;)
        pause();
}

/* Ranks 0 and 1 both receive first. The others are merely held up by that. */
static void deadlock(void) {
    exchange();
    announce();
    if (rank < 2) {
        SPUR_SECTION("swap");
        MPI_Recv(in, 1, MPI_DOUBLE, 1 - rank, 7, WORLD, IGNORE);
        MPI_Send(out, 1, MPI_DOUBLE, 1 - rank, 7, WORLD);
    }
    reduce();
}

/* Too large to be buffered. */
static void all_send_first(void) {
    announce();
    MPI_Send(out, sizeof out / sizeof *out, MPI_DOUBLE, next, 8, WORLD);
    MPI_Recv(in, sizeof in / sizeof *in, MPI_DOUBLE, previous, 8, WORLD, IGNORE);
}

static void missing_collective(void) {
    reduce();
    reduce();
    announce();
    if (rank != size - 1)
        reduce();
}

static void skipped_split(void) {
    MPI_Comm part;
    announce();
    if (rank > 0)
        MPI_Comm_split(WORLD, 0, 0, &part);
    reduce();
}

static void forgotten_receive(void) {
    MPI_Request request;
    MPI_Irecv(in, 1, MPI_DOUBLE, previous, 10, WORLD, &request);
    MPI_Send(out, 1, MPI_DOUBLE, next, 10, WORLD);
    announce();
    MPI_Recv(&in[1], 1, MPI_DOUBLE, previous, 10, WORLD, IGNORE);
    MPI_Wait(&request, IGNORE);
}

/* A correct program, but for rank 2 taking for ever. Rank 0's persistent send has its receive. */
static void posted_receive(void) {
    MPI_Request requests[2];
    if (rank == 2)
        stay("converge");
    announce();
    if (rank == 0) {
        MPI_Ssend_init(out, 1, MPI_DOUBLE, 1, 11, WORLD, &requests[0]);
        MPI_Recv_init(in, 1, MPI_DOUBLE, 2, 11, WORLD, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Send(out, 1, MPI_DOUBLE, 1, 12, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_DOUBLE, 0, 11, WORLD, requests);
        MPI_Recv(&in[1], 1, MPI_DOUBLE, 0, 12, WORLD, IGNORE);
        MPI_Wait(requests, IGNORE);
    }
}

/* Rank 0 goes into a collective call on a file with a lock that rank 1 wants first. */
static void lock_and_file(void) {
    void *memory = NULL;
    MPI_Win window;
    MPI_File file;
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Barrier(WORLD);
    announce();
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
}

/* The last rank never leaves a loop. Rank 0's MPI_Waitall has all that it needs from the others. */
static void stuck_rank(void) {
    MPI_Request requests[8];
    if (rank == size - 1)
        stay("converge");
    if (rank > 0)
        MPI_Send(out, 1, MPI_DOUBLE, 0, 9, WORLD);
    for (int from = 1; rank == 0 && from < size; from++)
        MPI_Irecv(&in[from], 1, MPI_DOUBLE, from, 9, WORLD, &requests[from - 1]);
    announce();
    MPI_Waitall(rank == 0 ? size - 1 : 0, requests, MPI_STATUSES_IGNORE);
    MPI_Ibarrier(WORLD, requests);
    MPI_Wait(requests, IGNORE);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"healthy", healthy},
                 {"slow_rank", slow_rank},
                 {"pipeline", pipeline},
                 {"late_root", late_root},
                 {"serial_section", serial_section},
                 {"rotating", rotating},
                 {"kinds", kinds},
                 {"deadlock", deadlock},
                 {"all_send_first", all_send_first},
                 {"missing_collective", missing_collective},
                 {"skipped_split", skipped_split},
                 {"forgotten_receive", forgotten_receive},
                 {"posted_receive", posted_receive},
                 {"lock_and_file", lock_and_file},
                 {"stuck_rank", stuck_rank}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (size_t i = 0; argc > 1 && size <= 8 && i < sizeof parts / sizeof parts[0]; i++)
        if (strcmp(argv[1], parts[i].name) == 0)
            parts[i].run();
    MPI_Finalize();
    return 0;
}
