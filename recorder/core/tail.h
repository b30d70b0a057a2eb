/* What becomes of full rings once the start of the run has had its part of the size limit, or all along in a profile.
 * Each is folded into its thread's totals, and its frame goes to the latest of a few segments. When those are full, the
 * totals take in the oldest, and it is used again. */
#pragma once

#include "formats/journal/layout.h"

struct folded_thread;

/* Does most of the work of tail_add ahead, so that threads do it side by side. It is for the ring's owner, in a visit
 * (guest.h) and without the session's lock. */
void tail_prepare(struct folded_thread *thread, const struct ring *ring);

/* The functions below need a visit and the lock. */

/* Reads the environment. */
void tail_configure(void);

/* Begins the tail if that is due, after a frame of that cost (budget.h). */
void tail_begin_if_due(uint64_t frame_cost_bytes);

/* For a thread that has not been folded yet, from its ring's first slot on. NULL while its frames still go to the log.
 */
struct folded_thread *tail_find_thread(const struct ring_state *ring, bool is_of_samples);

/* Keeps the frame of the thread's ring. It stops the session, and gives false, if it cannot. */
bool tail_add(struct folded_thread *thread, const struct ring *ring, const uint8_t *frame, size_t size);

/* At an exit, for each ring and then once. A profile then has only its totals. */
void tail_finish_ring(struct folded_thread *thread, const struct ring *ring);
void tail_finish(void);

/* In a forked child. */
void tail_forget(void);
