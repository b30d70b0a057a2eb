/* The core's side of the sources for threads: when they must write what they hold back, and what they may ask of the
 * journal. */
#pragma once

#include "recorder/core/host.h"

extern const struct tracks_host tracks_host __attribute__((visibility("hidden")));

bool tracks_are_followed(void);

/* These call the hooks (host.h), if there are any. Only the second may be called with the session's lock. */
__attribute__((cold)) void tracks_write_held(void);
uint64_t tracks_first_ticks(void);
bool tracks_end_later(void);
void tracks_write_all(bool is_ending);
