/* Calls that MPI refuses for a null argument, with an error handler that returns. It prints what happens. */
#include <mpi.h>
#include <stdio.h>

#define TRY(call) printf("%s %s\n", #call, (call) == MPI_SUCCESS ? "succeeds" : "fails")

static void handler(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    puts("handler");
}

int main(void) {
    MPI_Errhandler returning;
    MPI_Request request = MPI_REQUEST_NULL;
    int value = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_errhandler(handler, &returning);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, returning);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, returning);
    TRY(MPI_Isend(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, NULL));
    TRY(MPI_Comm_dup(MPI_COMM_WORLD, NULL));
    TRY(MPI_Test(&request, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Waitany(1, &request, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Iprobe(0, 0, MPI_COMM_WORLD, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Startall(1, NULL));
    TRY(MPI_Barrier(MPI_COMM_NULL));
    return MPI_Finalize();
}
