/* The rarer parts of MPI, one per run: extras NAME. coverage_test.cc has the records that each must leave. */
#include <mpi.h>
#include <pthread.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, size, next, previous;
static int out[64], in[64];

static void windows(void) {
    int *memory = NULL;
    MPI_Win window;
    MPI_Request request;
    MPI_Win_allocate(sizeof in, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 2, MPI_INT, next, 0, 2, MPI_INT, window);
    MPI_Get(in, 3, MPI_INT, next, 8, 3, MPI_INT, window);
    MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, previous, 0, window);
    MPI_Accumulate(out, 4, MPI_INT, previous, 0, 4, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, in, MPI_INT, previous, 8, MPI_NO_OP, window);
    MPI_Compare_and_swap(out, out + 1, in + 1, MPI_INT, previous, 9, window);
    MPI_Win_unlock(previous, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    MPI_Rget_accumulate(out, 1, MPI_INT, in, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Win_flush(next, window);
    MPI_Win_unlock_all(window);
    MPI_Barrier(WORLD);
    MPI_Group everyone;
    MPI_Group partner;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 1, &previous, &partner);
    MPI_Win_post(partner, 0, window);
    MPI_Group_free(&partner); /* so that the next may get its handle */
    MPI_Group_incl(everyone, 1, &next, &partner);
    MPI_Win_start(partner, 0, window);
    MPI_Put(out, 5, MPI_INT, next, 0, 5, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);
}

static void files(void) {
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 8, out, 2, MPI_INT, IGNORE);
    MPI_File_iwrite_at(file, 24 + rank * 4, out, 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_sync(file);
    MPI_File_close(&file);
    MPI_Barrier(WORLD);
    MPI_File_open(WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_read_all_begin(file, in, 3, MPI_INT);
    MPI_File_read_all_end(file, in, IGNORE);
    MPI_File_read_at(file, 28, in, 10, MPI_INT, IGNORE); /* only 8 bytes are left */
    MPI_File_close(&file);
}

static void neighbours(void) {
    MPI_Comm line;
    MPI_Comm ring;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    MPI_Comm_set_name(line, "line");
    MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, line);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, (int[]){1}, 1, &next, (int[]){1}, MPI_INFO_NULL, 0, &ring);
    MPI_Comm_set_name(ring, "ring");
    int sent = rank + 1;
    int received = previous + 1;
    int start = 0;
    MPI_Ineighbor_alltoallv(out, &sent, &start, MPI_INT, in, &received, &start, MPI_INT, ring, &request);
    MPI_Wait(&request, IGNORE);
}

/* The sender's type reads one block again and again. */
static void huge(void) {
    enum { BLOCK_BYTES = 1 << 20, BLOCKS = 2100 };
    MPI_Datatype block;
    MPI_Datatype overlaid;
    char *bytes = calloc(1, BLOCK_BYTES);
    MPI_Type_contiguous(BLOCK_BYTES, MPI_BYTE, &block);
    MPI_Type_create_hvector(BLOCKS, 1, 0, block, &overlaid);
    MPI_Type_commit(&block);
    MPI_Type_commit(&overlaid);
    char *target = rank == 1 ? malloc((size_t)BLOCKS * BLOCK_BYTES) : NULL;
    if (rank == 0)
        MPI_Send(bytes, 1, overlaid, 1, 0, WORLD);
    if (rank == 1)
        MPI_Recv(target, BLOCKS, block, 0, 0, WORLD, IGNORE);
    free(target);
    free(bytes);
}

/* Rank 0 polls in vain a known number of times, with two functions in turn. */
static void polls(void) {
    MPI_Request request;
    int flag = 0;
    if (rank == 0) {
        MPI_Irecv(in, 1, MPI_INT, 1, 1, WORLD, &request);
        for (int i = 0; i < 50000; i++) {
            MPI_Test(&request, &flag, IGNORE);
            MPI_Iprobe(1, 2, WORLD, &flag, IGNORE);
            MPI_Iprobe(1, 3, WORLD, &flag, IGNORE);
        }
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Wait(&request, IGNORE);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 1, WORLD);
}

static void take_turn(void) {
    int flag = 0;
    SPUR_SECTION("progress");
    {
        SPUR_SECTION("control");
        MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &flag, IGNORE);
    }
    {
        SPUR_SECTION("data");
        MPI_Iprobe(MPI_ANY_SOURCE, 2, WORLD, &flag, IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 3, WORLD, &flag, IGNORE);
    }
}

/* The last turns have an event without a poll, which is work. */
static void wrapped_polls(void) {
    for (int i = 0; i < 30000; i++)
        take_turn();
    for (int i = 0; i < 100; i++) {
        take_turn();
        SPUR_SECTION("work");
    }
}

static void endless_polls(void) {
    for (;;)
        take_turn();
}

enum { THREADS = 3, MESSAGES = 100 };
static MPI_Request handed_over[THREADS][2 * MESSAGES];

static void *start_requests(void *requests) {
    static int buffers[THREADS][MESSAGES];
    int thread = (int)((MPI_Request(*)[2 * MESSAGES]) requests - handed_over);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Irecv(&buffers[thread][i], 1, MPI_INT, previous, thread, WORLD, &handed_over[thread][2 * i]);
        MPI_Isend(out, 1, MPI_INT, next, thread, WORLD, &handed_over[thread][2 * i + 1]);
    }
    return NULL;
}

static void *finish_requests(void *requests) {
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    return NULL;
}

static void threads(void) {
    pthread_t workers[THREADS];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&workers[i], NULL, round ? finish_requests : start_requests, handed_over[i]);
        for (int i = 0; i < THREADS; i++)
            pthread_join(workers[i], NULL);
    }
}

/* Each thread has a communicator of its own, and waits on copies of its handles, as Fortran's bindings do. */
static void *exchange_with_self(void *communicator) {
    for (int i = 0; i < 10000; i++) {
        int value = 0;
        MPI_Request request;
        MPI_Request copies[2];
        MPI_Irecv(&value, 1, MPI_INT, rank, 0, *(MPI_Comm *)communicator, &request);
        copies[0] = request;
        MPI_Isend(out, 1, MPI_INT, rank, 0, *(MPI_Comm *)communicator, &request);
        copies[1] = request;
        MPI_Waitall(2, copies, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void threads_copy(void) {
    pthread_t workers[THREADS];
    MPI_Comm communicators[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(WORLD, &communicators[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, exchange_with_self, &communicators[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

static int wait_in_callback(MPI_Comm communicator, int key, void *request, void *state) {
    (void)communicator, (void)key, (void)state;
    return MPI_Wait(request, IGNORE);
}

static void callback(void) {
    MPI_Comm copy;
    MPI_Request request;
    int key = 0;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, wait_in_callback, &key, NULL);
    MPI_Comm_set_attr(copy, key, &request);
    for (int tag = 0; tag < 2; tag++) {
        MPI_Irecv(in, 1, MPI_INT, previous, tag, WORLD, &request);
        MPI_Send(out, 1, MPI_INT, next, tag, WORLD);
        if (tag == 0)
            MPI_Comm_free(&copy);
        else
            MPI_Wait(&request, IGNORE);
    }
}

/* One receive of the two is too short. */
static void truncation(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Recv_init(in, 1, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Irecv(in + 8, 1, MPI_INT, previous, 1, WORLD, &requests[1]);
    MPI_Send(out, 1, MPI_INT, next, 0, WORLD);
    MPI_Send(out, 2, MPI_INT, next, 1, WORLD);
    MPI_Barrier(WORLD);
    if (MPI_Waitall(2, requests, statuses) == MPI_SUCCESS)
        MPI_Abort(WORLD, 1);
}

static void errors(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int refused = MPI_Send(out, 1, MPI_INT, size, 0, WORLD) != MPI_SUCCESS;
    refused += MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS;
    refused += MPI_Bcast(out, 1, MPI_INT, size, WORLD) != MPI_SUCCESS;
    MPI_Sendrecv(out, 1, MPI_INT, next, 0, in, 1, MPI_INT, previous, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0)
        printf("%d refused\n", refused);
}

static void aborts(void) {
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Abort(WORLD, 9);
    pause();
}

static void mpi4(void) {
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Count counts[] = {1, 2, 3};
    MPI_Aint places[] = {0, 8, 16};
    MPI_Sendrecv_c(out, 3, MPI_INT, next, 1, in, 9, MPI_INT, previous, 1, WORLD, IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Allreduce_init(out, in, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
    for (int round = 0; round < 2; round++) {
        MPI_Start(requests);
        MPI_Wait(requests, IGNORE);
    }
    MPI_Request_free(requests);
    MPI_Isendrecv(out, 2, MPI_INT, next, 2, in, 2, MPI_INT, previous, 2, WORLD, requests);
    MPI_Wait(requests, IGNORE);
    MPI_Psend_init(out, 2, 3, MPI_INT, next, 3, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 2, 3, MPI_INT, previous, 3, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"threads_copy", threads_copy},
                 {"callback", callback},
                 {"truncation", truncation},
                 {"windows", windows},
                 {"files", files},
                 {"neighbours", neighbours},
                 {"huge", huge},
                 {"polls", polls},
                 {"wrapped_polls", wrapped_polls},
                 {"endless_polls", endless_polls},
                 {"threads", threads},
                 {"errors", errors},
                 {"aborts", aborts},
                 {"mpi4", mpi4}};
    const char *name = argc > 1 ? argv[1] : "";
    int provided = 0;
    MPI_Init_thread(&argc, &argv, strstr(name, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++)
        if (strcmp(name, parts[i].name) == 0)
            parts[i].run();
    MPI_Finalize();
    return 0;
}
