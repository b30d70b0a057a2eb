/* MPI pairs messages and collectives by their order, so those that a pause leaves out must still be counted. While all
 * is paused, the wrappers record on a stand-in. What they put there is boiled down to counts by communicator, peer and
 * tag, which are written when the pause ends. Any thread may call these, outside a visit. */
#pragma once

#include "recorder/core/host.h"

/* A stand-in for the calling thread's record. It is never freed. NULL if memory ran out. */
struct recorder_thread *skipped_new_stand_in(struct recorder_thread *owner);

/* Before the owner begins a call on it. */
void skipped_begin_call(struct recorder_thread *stand_in);

/* Writes all that any thread has skipped so far, as records of the calling one. */
void skipped_write(struct recorder_thread *thread);

/* Whether that would have anything to do, as far as a thread can tell without a call under way on a stand-in. */
bool skipped_is_due(void);

/* In a child. */
void skipped_forget(void);
