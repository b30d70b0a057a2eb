/* How far long work has come. Any thread may report; without a listener, that costs one branch. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `share` is from 0 to 1. `doing` is NULL when a phase has ended. */
typedef void progress_listener(const char *doing, double share);

/* Call this while no work runs. The listener is called by one thread at a time. */
void progress_listen(progress_listener *listener);
bool progress_has_listener(void);

/* What a phase that reads the whole trace will have read at its end. */
void progress_expect_bytes(uint64_t bytes);

/* A phase is as far as its tasks or its bytes say, whichever is further. Phases do not nest. */
void progress_begin(const char *doing, size_t task_count);
void progress_end(void);

/* Both may be 0, to say only that the work goes on. */
void progress_add(size_t tasks, uint64_t bytes);
