/* The libraries that spur stands in front of. recorder/loading/interposer.c works from this list. */
#include "recorder/loading/interposer.h"

extern const struct interposer mpi_interposer, openfoam_interposer, petsc_interposer, gomp_interposer, kmp_interposer;

const struct interposer *const interposers[] = {&mpi_interposer,  &openfoam_interposer, &petsc_interposer,
                                                &gomp_interposer, &kmp_interposer,      NULL};
