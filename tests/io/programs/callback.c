/* Writes a file from within MPI_Finalize, as HDF5 does for what is still open. */
#include <mpi.h>
#include <stdio.h>

static int save(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    FILE *file = fopen("data/callback", "a");
    for (int i = 0; i < 3000; i++)
        if (fputs("line\n", file) < 0 || fflush(file) != 0)
            return MPI_ERR_OTHER;
    return fclose(file);
}

int main(int count, char **arguments) {
    int key = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, save, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    return MPI_Finalize();
}
