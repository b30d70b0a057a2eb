/* What the stand-ins for libc's functions (recorder/endings) tell the core, or ask of it. All but the last are safe in
 * a signal handler and after vfork. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For endings that run no exit handler. */
void process_ends(int64_t status);

/* Takes that back, after an exec that failed. */
void process_goes_on(void);

/* Notes it in the trace's folder, since the child could not. */
void child_was_killed(int pid, int signal);

/* Before the program sends it. If that dismisses one of its own workers, as a pool does, the worker's end is no loss.
 */
void signal_is_sent(int pid, int signal);

/* For a forked child whose rings are in memory. A pool ends its workers by SIGTERM just after their last task, which
 * would lose them up to a second of records. Unless the program handles that signal, this saves them first. */
void worker_expects_dismissal(void);

/* Makes the call while spur's threads have stepped aside, and tells it whether there were any. */
long call_alone(long (*call)(void *data, bool had_helpers), void *data);
