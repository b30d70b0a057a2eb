/* Finds in a trace what a selection names: stages, events and functions, and the time of each rank that counts. */
#pragma once

#include "analyzer/passes/profile.h"
#include "analyzer/replay/replay.h"

/* Fails if the trace has no such stage or event. Where the focus is `with_functions`, those stand in for an event; the
 * caller frees its `callees` either way. */
bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error);

/* Fills the event and the stage of that name, which may be NULL. Fails if there is neither. */
bool selection_inside(const char *name, const struct vocabulary *vocabulary, struct needs *needs, struct error *error);

/* A flag for each sampled function, for the caller to free; NULL if none has the name. A C++ function's name may be
 * given without its parameters, and a static one's without its file. */
bool *selection_functions(const char *name, const struct definitions *definitions, struct error *error);

/* The event of that name or NONE, and the flags of the functions or NULL. Fails if there is neither. */
bool selection_code(const char *name, const struct vocabulary *vocabulary, bool with_functions, uint32_t *event,
                    bool **functions, struct error *error);

/* Together (partitions.h): gives a span for each rank, for the caller to free, and puts numbers in the place of the
 * selection's open ends. NULL if the trace has no such step or snapshot. Seconds count from the first record of any
 * thread. Steps and snapshots lie at other moments on each rank, and cost a read of the trace to find. A selection that
 * needs detail is cut to the latest stretch that has it, and its seconds then say so. It fails if it has none.
 * `folded`, which may be NULL, gets its effect and its span. */
struct span *selection_windows(struct selection *selection, const struct trace *trace, unsigned jobs,
                               struct folded_part *folded, struct error *error);
