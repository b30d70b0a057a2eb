/* Uses PETSc's log in the odd ways that programs do. Prints whether PETSc takes its logging to be on. */
#include <petscsys.h>
#include <petscviewer.h>

static PetscErrorCode work(PetscLogEvent event, double flops) {
    PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
    PetscCall(PetscLogFlops(flops));
    PetscCall(PetscSleep(0.01));
    return PetscLogEventEnd(event, 0, 0, 0, 0);
}

int main(int argc, char **argv) {
    PetscLogEvent first, second, spanning, quiet;
    PetscLogStage inner, hidden;
    PetscBool is_active;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogIsActive(&is_active));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d\n", (int)is_active));
    PetscCall(PetscLogEventRegister("First", 0, &first));
    PetscCall(PetscLogEventRegister("Second", 0, &second));
    PetscCall(PetscLogEventRegister("Spanning", 0, &spanning));
    PetscCall(PetscLogEventRegister("Quiet", 0, &quiet));
    PetscCall(PetscLogStageRegister("Inner", &inner));
    PetscCall(PetscLogStageRegister("Hidden", &hidden));
    PetscCall(PetscLogStageSetVisible(hidden, PETSC_FALSE));

    /* These two overlap without nesting. */
    PetscCall(PetscLogEventBegin(first, 0, 0, 0, 0));
    PetscCall(work(first, 1));
    PetscCall(PetscLogEventBegin(second, 0, 0, 0, 0));
    PetscCall(work(quiet, 20));
    PetscCall(PetscLogEventEnd(first, 0, 0, 0, 0));
    PetscCall(work(quiet, 300));
    PetscCall(PetscLogEventEnd(second, 0, 0, 0, 0));

    PetscCall(PetscLogEventBegin(spanning, 0, 0, 0, 0));
    PetscCall(PetscLogStagePush(inner));
    PetscCall(work(first, 4000));
    PetscCall(PetscLogStagePop());
    PetscCall(PetscLogEventEnd(spanning, 0, 0, 0, 0));

    PetscCall(PetscLogEventDeactivatePush(quiet));
    PetscCall(work(quiet, 50000));
    PetscCall(PetscLogEventDeactivatePop(quiet));

    PetscViewer viewer;
    PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, "early.txt", &viewer));
    PetscCall(is_active ? PetscLogView(viewer) : 0);
    PetscCall(PetscViewerDestroy(&viewer));

    /* It is never popped. */
    PetscCall(PetscLogStagePush(hidden));
    PetscCall(work(second, 600000));
    return PetscFinalize();
}
