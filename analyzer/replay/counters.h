/* What a thread's counters and settings add to its contexts. */
#pragma once

#include "analyzer/replay/stack.h"

void count_counter(struct stack *stack, const struct record *record);

/* The stack's time must have been advanced to the record's. */
void count_setting(struct stack *stack, const struct record *record);

/* Gives the current stage its time in PETSc's window so far. */
void settle_petsc_time(struct stack *stack);

/* The instance at that depth ends. Only for a trace with allocations. */
void count_peak(struct stack *stack, size_t depth, bool is_counted);
