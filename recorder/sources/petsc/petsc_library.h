/* The PETSc that the process has loaded. spur is built without PETSc's headers, so that one build serves all versions
 * and configurations. These declarations hold from 3.18 on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "recorder/loading/interposer.h"

/* A PetscInt has 32 or 64 bits, and a PetscBool 8 or 32. Each is passed on in a whole register, of which spur reads
 * only the low part. */
typedef uintptr_t petsc_word;

typedef int petsc_callback(int event, int unused, void *first, void *second, void *third, void *fourth);
typedef int petsc_handler_callback(void *handler, int event, void *first, void *second, void *third, void *fourth);

/* X(name, parameters): the functions that spur stands in front of. All return an error code. */
#define PETSC_FUNCTIONS(X)                                                                                             \
    X(PetscInitialize, (int *argc, char ***argv, const char *file, const char *help))                                  \
    X(PetscFinalize, (void))                                                                                           \
    X(PetscLogViewFromOptions, (void))                                                                                 \
    X(PetscLogView, (void *viewer))                                                                                    \
    X(PetscLogEventRegister, (const char *name, int class_id, int *event))                                             \
    X(PetscLogEventDeactivatePush, (int event))                                                                        \
    X(PetscLogEventDeactivatePop, (int event))                                                                         \
    X(PetscLogEventSetDof, (int event, petsc_word index, double value))                                                \
    X(PetscLogEventSetError, (int event, petsc_word index, double value))                                              \
    X(PetscLogStageRegister, (const char *name, int *stage))                                                           \
    X(PetscLogStagePush, (int stage))                                                                                  \
    X(PetscLogStagePop, (void))                                                                                        \
    X(PetscLogStageSetVisible, (int stage, petsc_word visible))                                                        \
    X(PetscLogSet, (petsc_callback * begin, petsc_callback * end))                                                     \
    X(PetscLogPushCurrentEvent_Internal, (int event))                                                                  \
    X(PetscLogPopCurrentEvent_Internal, (void))                                                                        \
    X(PetscLogHandlerStart, (void *handler))                                                                           \
    X(PetscLogHandlerStop, (void *handler))                                                                            \
    X(PetscLogIsActive, (unsigned char *low_byte))

/* Its arguments differ between versions, but are never more than these. */
typedef void petsc_fortran_initialize(petsc_word a, petsc_word b, petsc_word c, petsc_word d, petsc_word e,
                                      petsc_word f);

/* From 3.20 on, the macros of PETSc's public header call the functions in an array of these. */
struct petsc_handler_slot {
    void *handler;
    petsc_handler_callback *begin, *end;
    void *others[3];
};

struct petsc {
#define X(name, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses): a declarator */
    PETSC_FUNCTIONS(X)
#undef X
    petsc_fortran_initialize *fortran_initialize;
    petsc_callback **begin, **end;   /* before 3.20; else NULL */
    struct petsc_handler_slot *slot; /* from 3.20 on: the last, which PETSc fills last */
};

/* Its functions are NULL where it has none of that name. */
extern struct petsc petsc __attribute__((visibility("hidden")));

/* Fills `petsc`. False if spur cannot record this PETSc's events. */
bool petsc_bind(const struct library *library, struct error *missed);

/* NULL if there is none. Of a counter that each thread has for itself it gives the calling thread's, and says so. */
const double *petsc_counter(const char *name, bool *is_of_thread);
