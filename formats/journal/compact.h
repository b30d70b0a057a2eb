/* Makes a finished journal as small as its records. */
#pragma once

#include "formats/journal/process.h"

/* Turns the rings of each process that exited into frames, and drops them. A kill at any point loses nothing. The
 * rings of other processes stay, since they say which threads were alive. */
bool journal_compact(const struct journal_processes *processes, struct error *error);
