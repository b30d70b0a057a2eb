// Turns an MPI error into an exception, catches it, and carries on.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <stdexcept>

static void throw_error(MPI_Comm *, int *, ...) {
    throw std::runtime_error("MPI");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(&argc, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
