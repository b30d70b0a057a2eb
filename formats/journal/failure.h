/* That the command of `spur record` failed. No recorded process need show it: a script may fail after its last program,
 * or before it gets to start one. */
#pragma once

#include "formats/model/definitions.h"

/* Does nothing for a status of 0. Call it before the journal may be sealed. Of several commands, the first counts. */
void failure_note(const char *trace_folder, int wait_status);

/* Adds a remark if a failure is noted. */
void failure_find(const char *trace_folder, struct definitions *definitions);
