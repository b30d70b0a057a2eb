/* PETSc on the first two ranks. It registers one event in two spellings, leaves another open, and prints what
 * PetscLogView returns. */
#include <petscsys.h>
#include <petscviewer.h>

static PetscErrorCode reduce_in(const char *name) {
    PetscLogEvent event;
    int value = 1;
    PetscCall(PetscLogEventRegister(name, 0, &event));
    PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
    return PetscLogEventEnd(event, 0, 0, 0, 0);
}

static PetscErrorCode use_petsc(int *argc, char ***argv) {
    PetscLogEvent failing;
    PetscCall(PetscInitialize(argc, argv, NULL, NULL));
    PetscCall(reduce_in("Reduce"));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d\n", (int)PetscLogView(PETSC_VIEWER_STDOUT_WORLD)));
    PetscCall(PetscPopErrorHandler());
    PetscCall(reduce_in("REDUCE"));
    PetscCall(PetscLogEventRegister("Failing", 0, &failing));
    PetscCall(PetscLogEventBegin(failing, 0, 0, 0, 0));
    return PetscFinalize();
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, 0, &PETSC_COMM_WORLD);
    int status = rank < 2 ? (int)use_petsc(&argc, &argv) : 0;
    MPI_Finalize();
    return status;
}
