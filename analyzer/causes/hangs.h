/* What the ends of an incomplete trace say about a hang. */
#pragma once

#include "analyzer/causes/history.h"

/* Groups the threads by where they were and by what they waited for. */
void find_places(const struct inquiry *inquiry, struct endings *endings);

/* After that: who is blocked, on whom it all depends, and the cycles. */
void find_deadlocks(const struct inquiry *inquiry, struct endings *endings);
