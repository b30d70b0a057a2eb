/* On one rank, whose neighbours are itself and MPI_PROC_NULL. */
#include <mpi.h>

int main(void) {
    enum { DEGREE = 100 };
    int sent[2 * DEGREE] = {0};
    int received[2 * DEGREE];
    int ranks[DEGREE];
    MPI_Comm line, few, many;
    MPI_Init(0, 0);
    for (int i = 0; i < DEGREE; i++)
        ranks[i] = i % 2 ? 0 : MPI_PROC_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){1, 1}, (int[]){0, 1}, 0, &line);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 3, ranks, MPI_UNWEIGHTED, 3, ranks, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                   &few);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, DEGREE, ranks, MPI_UNWEIGHTED, DEGREE, ranks, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &many);
    /* Two of four blocks of 4 bytes, the middle one of 4, 8 and 12 bytes, and 50 of 100 blocks of 8 bytes. */
    MPI_Neighbor_allgather(sent, 1, MPI_INT, received, 1, MPI_INT, line);
#ifdef MPICH /* Open MPI takes MPI_PROC_NULL only in a grid */
    const int counts[] = {1, 2, 3};
    const int places[] = {0, 1, 3};
    MPI_Neighbor_alltoallv(sent, counts, places, MPI_INT, received, counts, places, MPI_INT, few);
    MPI_Neighbor_alltoall(sent, 2, MPI_INT, received, 2, MPI_INT, many);
#endif
    return MPI_Finalize();
}
