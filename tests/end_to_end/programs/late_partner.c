/* Two ranks, and a stage for each way in which rank 1 can wait for rank 0. Rank 0 is late because of `assemble`, though
 * both run `solve` after that. The program times the waits itself, and prints each stage's name and their sum. */
#include <mpi.h>
#include <spur/spur.h>
#include <stdio.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { ROUNDS = 3, LATE_MS = 150, LARGE = 1 << 19 };

static int rank, other;
static double buffer[LARGE];
static MPI_Request request;
static MPI_Win window;
static MPI_File file;
static MPI_Group everyone, partner;

/* Of the event `meet`, around the calls that wait or that end the wait. */
static double begin_s, end_s;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void work(const char *name, int milliseconds) {
    spur_event event = spur_event_register(name);
    spur_event_begin(event);
    nanosleep(&(struct timespec){0, milliseconds * 1000000L}, NULL);
    spur_event_end(event);
}

static void arrive(void) {
    MPI_Barrier(WORLD);
    work("assemble", rank == 0 ? LATE_MS : 0);
    work("solve", 20);
    spur_event_begin(spur_event_register("meet"));
    begin_s = now_s();
}

static void leave(void) {
    end_s = now_s();
    spur_event_end(spur_event_register("meet"));
}

static void duplicate(void) {
    MPI_Comm made;
    arrive();
    MPI_Comm_dup(WORLD, &made);
    leave();
    MPI_Comm_free(&made);
}

static void from_group(void) {
    MPI_Comm made;
    arrive();
    MPI_Comm_create_group(WORLD, everyone, 0, &made);
    leave();
    MPI_Comm_free(&made);
}

static void make_window(void) {
    void *memory = NULL;
    MPI_Win made;
    arrive();
    MPI_Win_allocate(64, 8, MPI_INFO_NULL, WORLD, &memory, &made);
    leave();
    MPI_Win_free(&made);
}

static void open_file(void) {
    MPI_File opened;
    arrive();
    MPI_File_open(WORLD, "other", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &opened);
    leave();
    MPI_File_close(&opened);
}

static void set_view(void) {
    arrive();
    MPI_File_set_view(file, (MPI_Offset)rank * 64, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL);
    leave();
}

static void write_all(void) {
    arrive();
    MPI_File_write_all(file, buffer, 8, MPI_DOUBLE, IGNORE);
    leave();
}

static void stall(void) {
    if (rank == 0)
        MPI_Irecv(buffer, LARGE, MPI_DOUBLE, other, 1, WORLD, &request);
    arrive();
    if (rank == 0)
        MPI_Wait(&request, IGNORE);
    else
        MPI_Send(buffer, LARGE, MPI_DOUBLE, other, 1, WORLD);
    leave();
}

static void put_one(void) {
    MPI_Put(buffer, 1, MPI_DOUBLE, other, 0, 1, MPI_DOUBLE, window);
}

static void late_post(void) {
    arrive();
    if (rank == 0) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(partner, 0, window);
        put_one();
        MPI_Win_complete(window);
    }
    leave();
}

static void late_complete(void) {
    if (rank == 0) {
        MPI_Win_start(partner, 0, window);
        put_one();
    } else {
        MPI_Win_post(partner, 0, window);
    }
    arrive();
    (rank == 0 ? MPI_Win_complete : MPI_Win_wait)(window);
    leave();
}

/* The flush makes sure that rank 0 has the lock. */
static void lock(void) {
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        MPI_Get(buffer, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, window);
        MPI_Win_flush(1, window);
        put_one();
    }
    arrive();
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Win_unlock(1, window);
    leave();
}

static void poll_in_event(void) {
    if (rank == 1)
        MPI_Irecv(buffer, 1, MPI_DOUBLE, other, 2, WORLD, &request);
    arrive();
    if (rank == 0)
        MPI_Send(buffer, 1, MPI_DOUBLE, other, 2, WORLD);
    for (int done = rank == 0; !done;) {
        SPUR_SECTION("progress");
        MPI_Test(&request, &done, IGNORE);
    }
    leave();
}

#if MPI_VERSION >= 4
/* Two with one tag, which the ranks start in opposite orders. Only the last partition of the first is late. */
static void partitions(void) {
    MPI_Request both[2];
    for (size_t i = 0; i < 2; i++) {
        if (rank == 0)
            MPI_Psend_init(&buffer[4 * i], 2, 2, MPI_DOUBLE, other, 3, WORLD, MPI_INFO_NULL, &both[i]);
        else
            MPI_Precv_init(&buffer[4 * i], 2, 2, MPI_DOUBLE, other, 3, WORLD, MPI_INFO_NULL, &both[i]);
    }
    MPI_Start(&both[other]);
    MPI_Start(&both[rank]);
    if (rank == 0) {
        MPI_Pready(1, both[0]);
        MPI_Pready_range(0, 1, both[1]);
    }
    MPI_Wait(&both[1], IGNORE);
    arrive();
    if (rank == 0)
        MPI_Pready(0, both[0]);
    MPI_Wait(&both[0], IGNORE);
    leave();
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}
#endif

static void run(const char *name, void (*part)(void)) {
    double waited_s = 0;
    for (int round = 0; round < ROUNDS; round++) {
        spur_stage_push(spur_stage_register(name));
        part();
        spur_stage_pop();
        double came_s = begin_s;
        MPI_Bcast(&came_s, 1, MPI_DOUBLE, 0, WORLD);
        waited_s += came_s > begin_s && came_s < end_s ? came_s - begin_s : 0;
        MPI_Barrier(WORLD);
    }
    if (rank == 1)
        printf("%s %.6f\n", name, waited_s);
}

int main(int argc, char **argv) {
    void *memory = NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 1, &other, &partner);
    MPI_Win_allocate(64, 8, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    run("duplicate", duplicate);
    run("from_group", from_group);
    run("make_window", make_window);
    run("open_file", open_file);
    run("set_view", set_view);
    run("write_all", write_all);
    run("stall", stall);
    run("late_post", late_post);
    run("late_complete", late_complete);
    run("lock", lock);
    run("poll_in_event", poll_in_event);
#if MPI_VERSION >= 4
    run("partitions", partitions);
#endif
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
