/* The helper that turns samples into records. It runs while any sampled thread does, so it keeps no process alive.
 * The sources only copy registers and stack. Unwinding in a signal handler would need the loader's lock, which the
 * interrupted code may hold. Since it writes a moment later, samples have locations of their own. */
#pragma once

#include "recorder/sources/samples/sampler.h"

/* Hands a thread whose source has begun to the collector, which frees it once it is finished. Both need a visit. */
void collector_adopt(struct sampled_thread *thread);
void collector_release(struct sampled_thread *thread);

/* Waits, but not for ever, until all samples so far are in the journal. It is safe in a signal handler. */
void collector_catch_up(void);

/* Unwinds the samples so far on the calling thread, while their libraries are still there. It needs a visit. */
void collector_unwind_all(void *unused);

/* Keeps the collector from its work. False if it does not give way in time. */
bool collector_hold(void);
void collector_let_go(void);

/* At the start, and in a forked child. */
void collector_reset(void);

/* The first has it come now, and is safe in a signal handler. The second has it come at each of that event's samples.
 */
void collector_wake(void);
bool collector_watch(int descriptor);
