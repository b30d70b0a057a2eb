/* What is read before each begin and end, where the user asked for it: memory, and the sampler's counters. While any is
 * on, no thread is plain (host.h). */
#pragma once

#include "recorder/core/host.h"

bool meters_are_on(void);

/* Does nothing unless it is the calling thread's own record. */
void meters_read(struct recorder_thread *thread);

/* It needs the session's lock. */
void meters_add(void (*meter)(struct recorder_thread *thread));
