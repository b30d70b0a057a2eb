/* The endings that the stand-ins for libc's functions (recorder/libc) tell the core of. All of these are safe in a
 * signal handler and after vfork. */
#pragma once

#include <stdint.h>

/* For endings that run no exit handler. */
void process_ends(int64_t status);

/* Takes that back, after an exec that failed. */
void process_goes_on(void);

/* For a forked child whose rings are in memory. A pool ends its workers by SIGTERM just after their last task, which
 * would lose them up to a second of records. Unless the program handles that signal, this saves them first. */
void worker_expects_dismissal(void);

/* For a journal that may have started after the exit, as when stdio's last flush is a process's first write. It needs a
 * visit and the session's lock. */
void lifetime_mark_if_exited(void);
