/* What the recorder measures of itself, once, before its first record. */
#pragma once

#include "formats/journal/entry.h"

/* Fills in the cost of a record, and the bits that SPUR_RESOLUTION drops. It takes a few microseconds, and 50 more with
 * that variable. */
void calibrate(struct process_numbers *process, bool use_counter);
