/* A helper (helpers.h) that notes the time in the journal once a second, so that a process that hangs and is then
 * killed is known to have lived that long. On a network file system it also saves the rings. */
#pragma once

/* Starts it unless it runs, and needs a visit. If it cannot be started, only what a kill leaves is poorer. */
void heartbeat_ensure(void);
