/* What a member does inside a parallel region, whichever runtime runs it. `call` lies in the instruction that calls the
 * runtime, and `return_address` is that of the calling function. Outside a recorded team, only locks leave records. */
#pragma once

#include "recorder/sources/openmp/teams.h"

/* `code` is as for site_of. Without a return address it has no callers. It needs the track's lock. */
struct instance_kind construct_kind(struct track *track, enum construct construct, uintptr_t code, uintptr_t call,
                                    uintptr_t return_address);

/* For loops, sections, barriers and waits for tasks. An end does nothing unless the innermost has that role. */
void construct_begin(enum construct construct, uintptr_t call, uintptr_t return_address);
void construct_end(enum region_role role);

/* The same for a block, at that time. */
void construct_end_block(enum region_role role, uint64_t ticks);

/* The same for a loop or sections, whose end some runtimes do not tell apart. */
void construct_end_work(void);

/* The loop or sections that a combined region consists of, under the region's name. */
void construct_begin_combined(const struct pool *pool);

/* For a barrier that a thread knows of only afterwards. It is never folded. */
void construct_add_barrier(uintptr_t call, uint64_t begin_ticks);

/* Says all that a task's records need. It is 0 for a task that is not recorded. */
typedef uint64_t task_handle;

/* `code` is as for site_of. The tasks of a loop share one handle, and are created as they begin. */
task_handle task_create(uintptr_t code, uintptr_t call, bool is_of_loop);

/* False if it is not recorded, and needs no end. */
bool task_begin(task_handle task);

/* An untied task may go on later, and elsewhere. */
void task_end(bool is_complete);
