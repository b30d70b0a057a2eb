/* A part of a trace, as a trace of its own. Its ranks count from 0, and are named after their old numbers. Events are
 * entered and left at the edges of the selected time. A message or collective that crosses an edge is left out whole,
 * since half of one would make all later ones match wrongly. A receive that was posted earlier is posted at the
 * edge, unless its rank has several threads, among which that could change the order. */
#pragma once

#include "analyzer/analyze.h"
#include "formats/base/ticks.h"

struct excerpt {
    struct trace trace;
    struct stream *arrows; /* of its messages, between its own locations; NULL unless asked for */
    uint64_t crossing_messages, crossing_collectives;
    uint64_t foreign_records; /* of kinds that spur does not know, which are left out. Not counted with arrows */
};

/* With arrows, it lacks the records that only announce or close a request, and may keep half a collective. It borrows
 * the source, and fills the result as `analyze` does. NULL on failure. Close its trace to free it. */
struct excerpt *excerpt_open(const struct trace *source, const struct analysis_options *options, bool has_arrows,
                             struct result *result, struct error *error);
