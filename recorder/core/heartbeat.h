/* A thread that notes the time in the journal once a second, so that a process that hangs and is then killed is known
 * to have lived that long. On a network file system it also saves the rings. Both functions need the session's lock. */
#pragma once

/* Starts the thread unless it runs. If it cannot be started, only what a kill leaves is poorer. */
void heartbeat_ensure(void);

/* In a forked child, where the thread is gone. */
void heartbeat_forget(void);
