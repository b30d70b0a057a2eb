/* Follows what the kernel's scheduler does with each thread: how long it ran, how long it waited for a core, and on
 * which CPUs it may run. Threads are read when they end, with the heartbeat, and when the process ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* On a new thread, which was asked for at that time. It makes its own visit. */
void schedules_meet_thread(uint64_t created_ns, bool is_of_runtime);

/* The functions below need a visit (guest.h) and the session's lock. */

/* When the process begins, also as a forked child. */
void schedules_begin(void);

/* When its journal does. */
void schedules_start(void);

/* The calling thread has got that index in the journal. */
void schedules_name_thread(uint32_t index);

/* Reads all threads. The heartbeat does so ever more seldom. */
void schedules_write(void);
void schedules_beat(void);
