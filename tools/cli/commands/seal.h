/* Seals a folder and tells the user how it went, for `spur record` and `spur seal`. */
#pragma once

#include "formats/trace/seal.h"

/* The closing line: where the trace is, its size, and what to run next. `what` describes it. */
void announce_trace(const char *folder, const char *what);

/* False if it failed, in which case the journal is still there. `what` begins the line after a success. */
bool seal_and_announce(const char *folder, const struct seal_options *options, const char *what);

/* The closing line when sealing failed. */
void announce_failed_seal(const char *folder, const struct error *cause);
void announce_abandoned_seal(const char *folder, const char *reason);
