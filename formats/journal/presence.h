/* Whether a `spur record` is still running its command. Between two programs of a script, nothing else shows that. */
#pragma once

#include <stdbool.h>

/* Gives a descriptor, or -1 where the file system has no locks. Closing it, or dying, ends the presence. */
int presence_begin(const char *folder);

bool presence_is_in(const char *folder);
