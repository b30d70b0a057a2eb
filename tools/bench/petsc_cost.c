/* Prints the CPU time, in nanoseconds, of one begin or end of a PETSc event that counts flops. */
#include <petscsys.h>
#include <time.h>

enum { INSTANCES = 500000 };

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    PetscLogEvent event;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscLogEventRegister("Event", 0, &event));
    double start_ns = cpu_ns();
    for (int i = 0; i < INSTANCES; i++) {
        PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));
        PetscCall(PetscLogFlops(100));
        PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
    }
    printf("%f\n", (cpu_ns() - start_ns) / (2 * INSTANCES));
    return PetscFinalize();
}
