/* The environment that makes a program record itself. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"

/* Finds the recorder beside this program, wherever the installation was moved to, and has it preloaded. */
bool preload_recorder(bool with_memory, struct error *error);

/* Tells the recorder where to write. `folder` is an absolute path. */
void direct_recorder(const char *folder, uint64_t run);
