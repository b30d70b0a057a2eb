/* PETSc's running totals of flops, messages, reductions and GPU work, as spur's counters. */
#pragma once

#include <stdbool.h>

/* On the thread that initialises PETSc. What was counted before is left out. */
void petsc_counters_begin(void);

/* Records their increases since the last call. This comes before each begin, end, push and pop. */
void petsc_counters_record(void);

/* False on the other threads of a thread-safe PETSc. */
bool petsc_is_first_thread(void);
