/* As a library, just enough of a thread-safe PETSc 3.18 for spur to attach. With -DUSER, a program with one event,
 * which starts it through a function that spur does not stand in front of. */
typedef int callback(int event, int unused, void *first, void *second, void *third, void *fourth);

extern callback *PetscLogPLB, *PetscLogPLE;
extern _Thread_local double petsc_TotalFlops_th;
int PetscInitializeNoArguments(void);
int PetscLogEventRegister(const char *name, int class_id, int *event);

#ifdef USER
int main(void) {
    int event = 0;
    PetscInitializeNoArguments();
#ifndef IDLE
    PetscLogEventRegister("Solve", 0, &event);
    if (PetscLogPLB)
        PetscLogPLB(event, 0, 0, 0, 0, 0);
    petsc_TotalFlops_th += 5;
    if (PetscLogPLE)
        PetscLogPLE(event, 0, 0, 0, 0, 0);
#endif
    return event < 0;
}
#else
callback *PetscLogPLB, *PetscLogPLE;
_Thread_local double petsc_TotalFlops_th;
int PetscInitializeCalled;
const char *petsc_function = "PetscOptionsCheckInitial_Private";

int PetscGetVersionNumber(int *major, int *minor, int *subminor, int *release) {
    *major = 3;
    *minor = 18;
    return *subminor = *release = 0;
}

int PetscLogSet(callback *begin, callback *end) {
    PetscLogPLB = begin;
    PetscLogPLE = end;
    return 0;
}

int PetscLogEventRegister(const char *name, int class_id, int *event) {
    static int count;
    *event = count++;
    return !name || class_id;
}

int PetscLogStagePush(int stage) {
    return stage;
}

int PetscInitialize(void) {
    int event = 0;
    PetscInitializeCalled = 1;
    return PetscLogEventRegister("Own", 0, &event) || PetscLogStagePush(0);
}

int PetscInitializeNoArguments(void) {
    return PetscInitialize();
}
#endif
