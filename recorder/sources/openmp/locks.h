/* OpenMP's critical and ordered sections and its locks, whichever runtime has them. `call` and `return_address` are as
 * in constructs.h. */
#pragma once

#include "recorder/sources/openmp/constructs.h"
#include "recorder/sources/threads/waits.h"

/* Before the runtime's call. The lock of an ordered section is its team's. */
void lock_ask(enum construct construct, const void *lock, uintptr_t call, uintptr_t return_address);

/* After it; also after a test that has succeeded, which has not asked. */
void lock_take(enum construct construct, const void *lock, uintptr_t call);

/* For one that has asked, and has turned out to be a test that failed. */
void lock_withdraw(void);

/* Ends the block of a critical or ordered section. */
void lock_end_block(enum construct construct);

/* Before the runtime releases it. */
void lock_release(enum construct construct, const void *lock);

/* Both of those, after the runtime has released it. */
void lock_end_released(enum construct construct, const void *lock);
