/* The libraries that libspur-adapters.so stands in front of. */
#pragma once

#include "recorder/loading/interposer.h"

extern const struct interposer openfoam_interposer, petsc_interposer;
