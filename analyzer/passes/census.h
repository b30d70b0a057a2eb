/* Counts the records of every location, also of those that are not replayed. */
#pragma once

#include "analyzer/result/result.h"
#include "formats/model/trace.h"

void take_census(const struct trace *trace, unsigned jobs, struct census *census);
