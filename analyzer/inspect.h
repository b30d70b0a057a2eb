/* The analysis behind `spur check`. */
#pragma once

#include "analyzer/analyze.h"
#include "analyzer/result/result.h"

/* Free the result and the problems even if this fails. The problems start as zeroes. */
bool inspect(const struct trace *trace, const struct analysis_options *options, struct result *result,
             struct problems *problems, struct error *error);
