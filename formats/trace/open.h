/* Opens whatever a user calls a trace. */
#pragma once

#include "formats/model/trace.h"

/* `path` is an .otf2 anchor, or a folder with one anchor or a journal in it. An archive is preferred to a journal
 * beside it, since its anchor is written last. NULL on failure. */
struct trace *trace_open(const char *path, struct error *error);

/* Whether the archive or the journal that spur wrote into the folder is a profile. False if it cannot be read. */
bool trace_is_profile(const char *folder);
