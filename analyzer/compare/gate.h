/* Whether a new run is within a limit of the old one. A gate that cannot judge does not pass. */
#pragma once

#include "analyzer/compare/comparison.h"

enum gate_outcome {
    GATE_PASSES,
    GATE_FAILS,       /* the new run is too slow, or the runs do not show whether it is */
    GATE_IS_MISTAKEN, /* its subject is in neither run, is ambiguous, or has no time that could be held to a limit */
};

/* `subject` is an event or stage, or NULL for the whole run. Unless the gate passes, `why` says why not. */
enum gate_outcome gate_judge(const struct comparison *comparison, const char *subject, double limit_percent,
                             struct error *why);
