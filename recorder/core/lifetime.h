/* For endings that run no exit handler. Both are safe in a signal handler and after vfork. */
#pragma once

#include <stdint.h>

void process_ends(int64_t status);

/* Takes that back, after an exec that failed. */
void process_goes_on(void);

/* Notes it in the trace's folder, since the child could not. It is safe in a signal handler. */
void child_was_killed(int pid, int signal);
