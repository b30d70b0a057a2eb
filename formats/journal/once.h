/* Lets one process of a run speak for all, so that a full disk does not fill the job's log as well. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* True for the first that asks about the topic, which is one of JOURNAL_ENTRIES. Where the folder is not the run's, or
 * cannot be changed, it is true for the first on each host, which then keeps a socket that nothing can connect to. */
bool is_first_to_say(const char *folder, uint64_t run, const char *topic);
