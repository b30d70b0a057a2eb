/* Tries PAPI's counters before the program starts, so that a job does not run for hours without them. */
#pragma once

#include "formats/journal/sample_options.h"

bool try_counters(const struct sample_options *options, struct error *error);
