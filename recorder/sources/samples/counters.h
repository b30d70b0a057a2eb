/* PAPI's counters, which each thread begins, reads and ends for itself. */
#pragma once

#include "recorder/sources/samples/sampler.h"

/* Once in a process. It sets `sampler.papi`. */
bool counters_load(struct error *error);

bool counters_begin(struct sampled_thread *thread, struct error *error);

/* Reads the counters into `values`, and gives their increases. False if they cannot be read now. */
bool counters_advance(struct sampled_thread *thread, long long *values, uint64_t increases[MOST_PAPI_COUNTERS]);

void counters_read_at_boundary(struct recorder_thread *recorded);
void counters_end(struct sampled_thread *thread);

/* Whether the program has taken them away. */
bool counters_were_closed(void);
