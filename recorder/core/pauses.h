/* Pauses of one event, or of all recording. While there is any, no thread is plain (host.h), so these are only asked on
 * the slow path. Each takes the calling thread. */
#pragma once

#include "recorder/core/threads.h"

/* How many pauses of all recording have not ended. */
extern uint32_t all_pauses __attribute__((visibility("hidden")));

/* Whether all recording is paused. It also brings the thread's record of that up to date. */
bool pauses_hold_all(struct recorder_thread *thread);

bool pauses_hold_event(uint32_t event);

/* Whether the thread could do without these checks. */
bool pauses_are_over(const struct recorder_thread *thread);

/* What an MPI call is to be recorded on: the thread, or while all is paused a stand-in (skipped.h). The wrappers must
 * still run, to keep track of requests and communicators. NULL if there is no memory for that. */
struct recorder_thread *pauses_mpi_thread(struct recorder_thread *thread);

/* Whether it is inside an MPI call, on its own record or on its stand-in. */
bool pauses_is_in_mpi(const struct recorder_thread *thread);

/* Before another thread takes over its seat. */
void pauses_reset(struct recorder_thread *thread);

/* Pauses a new event for good, since the filter leaves it out. It needs the session's lock. */
void pauses_exclude(uint32_t event);
