/* Prints which functions it finds, by weak symbols and by dlsym, before and after it starts MPI if there is one. It
 * includes no mpi.h, so that it can be linked with either MPI or with none. Its arguments are further names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define NAMES(X) X(MPI_Init) X(MPI_Finalize) X(PMPI_Send) X(MPI_Allreduce_c) X(MPI_Comm_flush_buffer) X(PetscInitialize)

#define X(name) extern int name(void *, void *) __attribute__((weak));
NAMES(X)
#undef X

static void probe(int count, char **names) {
#define X(name) printf("%d%d ", name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL);
    NAMES(X)
#undef X
    for (int i = 1; i < count; i++)
        putchar(dlsym(RTLD_DEFAULT, names[i]) ? 'y' : 'n');
    putchar('\n');
}

int main(int argc, char **argv) {
    probe(argc, argv);
    if (MPI_Init)
        MPI_Init(NULL, NULL);
    probe(argc, argv);
    return MPI_Finalize ? MPI_Finalize(NULL, NULL) : 0;
}
