/* Makes each kind of MPI call on three ranks, with the peers, tags and sizes that conformance_records.cc expects. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, next, previous;
static int out[256], in[256];

/* Leaves the requests complete, so that the next call that tests them succeeds at once. */
static void settle(int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++)
        for (int done = 0; !done;)
            MPI_Request_get_status(requests[i], &done, IGNORE);
}

static void blocking(void) {
    static char attached[4096];
    MPI_Request request;
    MPI_Status status;
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend(out, 1, MPI_INT, next, 1, WORLD);
    MPI_Recv(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    if (status.MPI_SOURCE != previous || status.MPI_TAG != 1)
        MPI_Abort(WORLD, 1);
    MPI_Irecv(in, 100, MPI_INT, previous, 2, WORLD, &request);
    MPI_Ssend(out, 2, MPI_INT, next, 2, WORLD);
    MPI_Wait(&request, IGNORE);
    MPI_Irecv(in, 100, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &request);
    MPI_Barrier(WORLD);
    MPI_Rsend(out, 3, MPI_INT, next, 3, WORLD);
    MPI_Wait(&request, &status);
    MPI_Sendrecv(out, 4, MPI_INT, next, 4, in, 100, MPI_INT, previous, 4, WORLD, IGNORE);
    MPI_Sendrecv_replace(in, 5, MPI_INT, next, 5, previous, 5, WORLD, IGNORE);
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 6, WORLD);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 6, WORLD, IGNORE);

    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_Sendrecv(out, 2, strided, 0, 7, in, 100, MPI_INT, 0, 7, MPI_COMM_SELF, IGNORE);
    MPI_Type_free(&strided);
}

static void start_pair(int tag, MPI_Request requests[2]) {
    MPI_Irecv(in, 100, MPI_INT, previous, tag, WORLD, &requests[0]);
    MPI_Issend(out, 1, MPI_INT, next, tag, WORLD, &requests[1]);
    settle(2, requests);
}

static void completion(void) {
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int flag = 0;
    int index = 0;
    int indices[3];
    start_pair(10, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    start_pair(11, requests);
    MPI_Testall(2, requests, &flag, statuses);
    start_pair(12, requests);
    MPI_Waitany(2, requests, &index, IGNORE);
    MPI_Testany(2, requests, &index, &flag, IGNORE);
    start_pair(13, requests);
    MPI_Test(&requests[0], &flag, IGNORE);
    MPI_Waitsome(2, requests, &index, indices, MPI_STATUSES_IGNORE);
    start_pair(14, requests);
    MPI_Wait(&requests[1], IGNORE);
    MPI_Testsome(2, requests, &index, indices, statuses);
    MPI_Waitany(2, requests, &index, IGNORE);

    /* Small sends finish at once, and may all get the same handle. */
    MPI_Isend(out, 1, MPI_INT, next, 15, WORLD, &requests[0]);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 15, WORLD, &requests[1]);
    MPI_Ibsend(out, 2, MPI_INT, next, 16, WORLD, &requests[2]);
    MPI_Recv(in, 100, MPI_INT, previous, 16, WORLD, IGNORE);
    MPI_Recv(in, 100, MPI_INT, previous, 15, WORLD, IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);

    MPI_Irecv(in, 100, MPI_INT, previous, 17, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Isend(out, 1, MPI_INT, next, 18, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Probe(previous, 18, WORLD, IGNORE);
    MPI_Iprobe(previous, 18, WORLD, &flag, IGNORE);
    MPI_Recv(in, 100, MPI_INT, previous, 18, WORLD, IGNORE);
}

static void persistent_and_matched(void) {
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Recv_init(in, 100, MPI_INT, MPI_ANY_SOURCE, 20, WORLD, &requests[0]);
    MPI_Send_init(out, 6, MPI_INT, next, 20, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Wait(&requests[0], IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Bsend(out, 1, MPI_INT, next, 21, WORLD);
    MPI_Bsend(out, 2, MPI_INT, next, 22, WORLD);
    MPI_Mprobe(previous, 21, WORLD, &message, IGNORE);
    MPI_Mrecv(in, 100, MPI_INT, &message, IGNORE);
    MPI_Mprobe(previous, 22, WORLD, &message, IGNORE);
    MPI_Imrecv(in, 100, MPI_INT, &message, &requests[0]);
    MPI_Wait(&requests[0], IGNORE);
}

static void collectives(void) {
    int counts[] = {1, 2, 3};
    int own[] = {rank + 1, rank + 1, rank + 1};
    int places[] = {0, 16, 32};
    MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Request request;
    MPI_Bcast(out, 2, MPI_INT, 1, WORLD);
    MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    MPI_Scatterv(out, counts, places, MPI_INT, in, rank + 1, MPI_INT, 1, WORLD);
    MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    /* What only the root needs is absent on the others. */
    MPI_Gatherv(out, rank + 1, MPI_INT, in, rank == 1 ? counts : NULL, rank == 1 ? places : NULL, MPI_INT, 1, WORLD);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, WORLD);
    MPI_Alltoallw(out, counts, places, types, in, own, places, types, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_MAX, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Iallreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

/* Names the communicator, shifts a message round it, and frees it. Its handle is then free to come again. */
static void use(MPI_Comm *communicator, const char *name) {
    int own = 0;
    int size = 0;
    if (*communicator == MPI_COMM_NULL)
        return;
    MPI_Comm_set_name(*communicator, name);
    MPI_Comm_rank(*communicator, &own);
    MPI_Comm_size(*communicator, &size);
    MPI_Sendrecv(out, 1, MPI_INT, (own + 1) % size, 30, in, 1, MPI_INT, MPI_ANY_SOURCE, 30, *communicator, IGNORE);
    MPI_Comm_free(communicator);
}

static void communicators(void) {
    MPI_Comm made;
    MPI_Comm grid;
    MPI_Group everyone;
    MPI_Group ends;
    MPI_Request request;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 2, (int[]){2, 0}, &ends);
    MPI_Comm_dup(WORLD, &made);
    use(&made, "dup");
    MPI_Comm_idup(WORLD, &made, &request);
    MPI_Wait(&request, IGNORE);
    use(&made, "idup");
    MPI_Comm_split(WORLD, rank == 1, -rank, &made);
    use(&made, "split");
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &made);
    use(&made, "shared");
    MPI_Comm_create(WORLD, ends, &made);
    use(&made, "create");
    for (int round = 0; round < 2 && rank != 1; round++) {
        MPI_Comm_create_group(WORLD, ends, 0, &made);
        use(&made, "group");
    }
    MPI_Cart_create(WORLD, 2, (int[]){3, 1}, (int[]){1, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){1, 0}, &made);
    use(&made, "row");
    use(&grid, "grid");
    MPI_Graph_create(WORLD, 3, (int[]){1, 2, 3}, (int[]){1, 2, 0}, 0, &made);
    use(&made, "graph");
    MPI_Group_free(&ends);
    MPI_Group_free(&everyone);
}

/* Rank 0 on one side, and ranks 1 and 2 on the other. */
static void inter_communicator(void) {
    MPI_Comm side;
    MPI_Comm inter;
    MPI_Comm merged;
    MPI_Comm_split(WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0, 40, &inter);
    MPI_Comm_set_name(inter, "inter");
    if (rank == 0)
        MPI_Send(out, 1, MPI_INT, 1, 41, inter);
    if (rank == 2)
        MPI_Recv(in, 1, MPI_INT, 0, 41, inter, IGNORE);
    MPI_Bcast(out, 1, MPI_INT, rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, inter);
    MPI_Intercomm_merge(inter, rank > 0, &merged);
    use(&merged, "merged");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    blocking();
    completion();
    persistent_and_matched();
    collectives();
    communicators();
    inter_communicator();
    MPI_Finalize();
    return 0;
}
