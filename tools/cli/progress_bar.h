/* A line on stderr that shows how far the work is, once that has taken a second. It is erased before any output. */
#pragma once

#include "formats/model/trace.h"

/* Both do nothing unless stderr is a terminal. The first is for work on all that the folder holds. */
void progress_bar_start(const char *folder);
void progress_bar_start_for(const struct trace *trace);
