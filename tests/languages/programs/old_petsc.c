/* As a library, a PETSc 3.12 that does nothing but start MPI. With -DUSER, a program that calls it. */
#include <mpi.h>

int PetscInitialize(int *argc, char ***argv, const char *file, const char *help);
int PetscFinalize(void);

#ifdef USER
int main(int argc, char **argv) {
    return PetscInitialize(&argc, &argv, 0, 0) || MPI_Barrier(MPI_COMM_WORLD) || PetscFinalize();
}
#else
int PetscInitialize(int *argc, char ***argv, const char *file, const char *help) {
    (void)file, (void)help;
    return MPI_Init(argc, argv);
}

int PetscFinalize(void) {
    return MPI_Finalize();
}

int PetscGetVersionNumber(int *major, int *minor, int *subminor, int *release) {
    *major = 3;
    *minor = 12;
    *subminor = *release = 1;
    return 0;
}
#endif
