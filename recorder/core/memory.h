/* The accounts of allocated memory, and their records at the boundaries of events. A recorded thread has an account of
 * its own. The main thread's also takes all threads that are not recorded, such as those of an OpenMP loop. */
#pragma once

#include "recorder/core/threads.h"

/* Turns it on, for good. Without `counts_allocations` there is only resident memory. */
void memory_watch(bool counts_allocations);
bool memory_is_watched(void);

/* Called from inside malloc and free, on any thread. It never allocates, and ignores what spur itself does. */
void memory_note(int64_t bytes);

/* Records what changed since the thread's last boundary. It does nothing unless memory is watched. */
void memory_sample(struct recorder_thread *thread);

/* In a forked child. */
void memory_forget(void);
