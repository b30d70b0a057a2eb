/* For endings that run no exit handler. Both are safe in a signal handler and after vfork. */
#pragma once

#include <stdint.h>

void process_ends(int64_t status);

/* Takes that back, after an exec that failed. */
void process_goes_on(void);
