/* The analysis behind the report: a result with its explanation, and all pictures. */
#pragma once

#include "analyzer/analyze.h"

/* Free both even if this fails. The pictures start as zeroes. */
bool illustrate(const struct trace *trace, const struct analysis_options *options, struct result *result,
                struct pictures *pictures, struct error *error);
