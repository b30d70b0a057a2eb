/* Names the calling contexts that were stored as offsets, from files that the recording did not have. */
#pragma once

#include "formats/model/trace.h"

/* `path` is an unstripped program or library, a debug file, or a folder that has such files at any depth; or NULL.
 * Where DEBUGINFOD_URLS is set, those servers are asked for the rest. Call it before any cursor is open. It fails if
 * the path cannot be read, or, with `must_fit`, if it has no build of the trace. */
bool trace_name_late(struct trace *trace, const char *path, bool must_fit, struct error *error);
