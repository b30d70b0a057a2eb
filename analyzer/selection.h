/* Finds in a trace the stages, events and functions that a selection names. */
#pragma once

#include "analyzer/passes/profile.h"
#include "analyzer/passes/tally.h"
#include "analyzer/result/result.h"

/* Fails if the trace has no such stage or event. */
bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error);

/* Fills what the filter has for an event or stage of that name, which may be NULL. Fails if there is neither. */
bool selection_inside(const char *name, const struct vocabulary *vocabulary, struct sample_filter *filter,
                      struct error *error);

/* A flag for each sampled function, for the caller to free; NULL if none has the name. A C++ function's name may be
 * given without its parameters, and a static one's without its file. */
bool *selection_functions(const char *name, const struct definitions *definitions, struct error *error);
