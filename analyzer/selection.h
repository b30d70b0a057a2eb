/* Finds in a trace the stage and the event that a selection names. */
#pragma once

#include "analyzer/passes/profile.h"
#include "analyzer/result/result.h"

/* Fails if the trace has no such stage or event. */
bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error);
