/* The environment that makes a program record itself. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"

/* Finds the recorder beside this program, wherever the installation was moved to, and has it preloaded. */
bool preload_recorder(bool with_memory, struct error *error);

/* Of one of the libraries of this installation. The caller frees it. */
char *library_path(const char *name);

bool library_is_installed(const char *name);

/* Tells the recorder where to write. `folder` is an absolute path. */
void direct_recorder(const char *folder, uint64_t run);

/* Takes all out of the environment that a site has put there to record every job. False if there was nothing. */
bool leave_site_recording(void);
