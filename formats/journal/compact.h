/* A journal without its rings, which are large and mostly empty. */
#pragma once

#include "formats/journal/process.h"

/* For a process that was loaded with `keeps_entries`. One that has not exited, or has damage, stays as it is, and so
 * does one of version 1. */
bool journal_compact(const struct journal_process *process, struct error *error);
