/* Finds in a trace what a selection names. */
#pragma once

#include "analyzer/passes/profile.h"
#include "analyzer/result/result.h"
#include "formats/base/ticks.h"
#include "formats/model/trace.h"

/* Seconds count from the first record of any thread. */
struct span selection_window(const struct selection *selection, const struct trace *trace);

/* Fails if the trace has no such stage or event. */
bool selection_focus(const struct selection *selection, const struct vocabulary *vocabulary, struct focus *focus,
                     struct error *error);

/* Fails if the window begins after the result's last record. */
bool window_is_in_trace(const struct result *result, const struct trace *trace, struct error *error);
