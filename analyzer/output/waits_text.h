/* The parts of `spur waits` as text that have files of their own. */
#pragma once

#include "analyzer/result/result.h"

/* Nothing for a complete trace. */
void write_endings(FILE *out, const struct result *result, const struct shape *shape);

void write_messages(FILE *out, const struct result *result);
