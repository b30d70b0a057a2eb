/* Each rank passes one message to the next. With "crash", all then kill themselves and the process that started them.
 * With "meet", rank 0 makes the file of its second argument, and waits for that of its third. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int rank = 0;
    int size = 0;
    int token = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (count > 1 && strcmp(arguments[1], "crash") == 0) {
        kill(getppid(), SIGKILL);
        (void)raise(SIGKILL);
    }
    if (count > 3 && strcmp(arguments[1], "meet") == 0 && rank == 0 && close(creat(arguments[2], 0666)) == 0)
        for (int waited = 0; waited < 6000 && access(arguments[3], F_OK) != 0; waited++)
            usleep(10000);
    MPI_Finalize();
    return 0;
}
