/* liberties MODE, on two or four ranks: what MPI allows, and a recorder easily takes for granted that it does not.
 *
 *   tags    only the leaders agree on the tag of MPI_Intercomm_create; then each rank sends one message across
 *   file    a small send is open during a collective write, in which ROMIO waits for small sends of its own
 *   order   the ranks start a persistent barrier, reduction and neighbourhood exchange in opposite orders */
#include <mpi.h>
#include <string.h>

static int rank, sent, received;

static void disagree_on_tags(void) {
    MPI_Comm half;
    MPI_Comm across;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, rank < 2 ? 42 : rank, &across);
    int peer = 1 - rank / 2;
    MPI_Sendrecv(&sent, 1, MPI_INT, peer, 0, &received, 1, MPI_INT, peer, 0, across, MPI_STATUS_IGNORE);
}

static void write_during_a_send(void) {
    MPI_Info info;
    MPI_File file;
    MPI_Request request;
    MPI_Info_create(&info);
    MPI_Info_set(info, "romio_cb_write", "enable");
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_Isend(&sent, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Recv(&received, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void start_in_any_order(void) {
#if MPI_VERSION >= 4
    enum { COUNT = 3 };
    MPI_Comm pair;
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    int total = 0;
    MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &pair);
    MPI_Barrier_init(pair, MPI_INFO_NULL, &requests[0]);
    MPI_Allreduce_init(&sent, &total, 1, MPI_INT, MPI_SUM, pair, MPI_INFO_NULL, &requests[1]);
    MPI_Neighbor_allgather_init(&sent, 1, MPI_INT, &received, 1, MPI_INT, pair, MPI_INFO_NULL, &requests[2]);
    for (int i = 0; i < COUNT; i++)
        MPI_Start(&requests[rank == 0 ? i : COUNT - 1 - i]);
    MPI_Waitall(COUNT, requests, statuses); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Start */
    for (int i = 0; i < COUNT; i++)
        MPI_Request_free(&requests[i]);
#endif
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(arguments[1], "tags") == 0)
        disagree_on_tags();
    else if (strcmp(arguments[1], "file") == 0)
        write_during_a_send();
    else
        start_in_any_order();
    return MPI_Finalize();
}
