/* The list that recorder/loading/interposer.c works from. */
#include "recorder/adapters/interposers.h"

const struct interposer *const interposers[] = {&openfoam_interposer, &petsc_interposer, NULL};
