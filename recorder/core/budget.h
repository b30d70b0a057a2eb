/* The limit on the trace's size. Each launched rank has an equal share, which the processes that it starts spend
 * together. A limit that the user gives bounds the larger of the journal and the archive that it will become. Without
 * one, both together stay within 20 GiB or what a site puts for that, and within a tenth of what is free on their disk,
 * so that the program's own output has room. The start of a run gets a quarter of the share, and tail.h most of the
 * rest. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "recorder/core/sample.h"
#include "recorder/launcher/launcher.h"

bool budget_is_given(void);

/* These need a visit (guest.h) and the session's lock. */

/* Reads the environment. */
void budget_configure(const struct launcher *launcher);

/* Some launchers do not say how many there are, but MPI does. */
void budget_learn_ranks(uint64_t count);

/* What they count for, in bytes of the limit. A frame counts at least twice its size. */
uint64_t budget_cost_of_frame(size_t frame_bytes, uint64_t slot_count);
uint64_t budget_cost_of_ring(void);

/* Whether the process may begin a journal. Some room is kept for those that have one, so that a rank's many short
 * children do not end its recording. */
bool budget_allows_process(void);

/* Stops the session at the size limit, and gives false. */
bool budget_refuse(void);

/* Each stops the session, and gives false, if there is no room for that. A ring pays ahead for its last filling. */
bool budget_allows(uint64_t cost_bytes);
bool budget_allows_ring(void);
bool budget_allows_entry(size_t text_bytes);

/* Whether the start of the run has had its part. */
bool budget_head_is_full(void);

/* Whether that leaves as much again. */
bool budget_can_spare(uint64_t cost_bytes);

/* Under a limit that is given. Samples find new call paths for as long as a program runs, and those cannot be folded.
 */
struct path_room budget_room_for_paths(void);

/* Pays ahead for most of what is left of the share, and says for how much. The rest is for names and rings to come.
 * Processes that run at once divide it as they have spent so far. */
uint64_t budget_take_most(void);

/* At an exit. It gives back so much that was paid ahead. */
void budget_end(uint64_t cost_bytes);

/* At any end, perhaps in a signal handler: tells the rank's other processes what the helper has reserved. */
void budget_publish(void);

/* In a child, which must not spend what its parent has reserved. */
void budget_forget(void);
