/* The deaths of the program's children, as the stand-ins for libc's functions (recorder/libc) see them. Both are
 * safe in a signal handler and after vfork. */
#pragma once

/* Notes it in the trace's folder, since the child could not. */
void child_was_killed(int pid, int signal);

/* Before the program sends it. If that dismisses one of its own workers, as a pool does, the worker's end is no loss.
 */
void signal_is_sent(int pid, int signal);
