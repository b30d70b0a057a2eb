/* A trace whose times have each host's correction. */
#pragma once

#include "analyzer/result/clocks.h"
#include "formats/model/trace.h"

/* It borrows both. It cannot be followed or copied file by file. Close it to free it. */
struct trace *corrected_trace_open(const struct trace *source, const struct host_clocks *clocks);
