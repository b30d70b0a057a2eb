/* Ends an event that never began, which PETSc lets pass while it does not log. */
#include <petscsys.h>

int main(int argc, char **argv) {
    PetscLogEvent event;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogEventRegister("Stray", 0, &event));
    PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
    puts("alive");
    return PetscFinalize();
}
