/* The options that choose a part of the run, and how much of the result is shown. */
#pragma once

#include "analyzer/analyze.h"
#include "tools/cli/command.h"

extern const struct command_option stage_option, ranks_option, from_option, to_option, steps_option, snapshot_option,
    callers_option, sort_option, top_option, depth_option, min_percent_option, all_option;

#define WINDOW_OPTIONS &from_option, &to_option, &steps_option, &snapshot_option
#define SHAPE_OPTIONS &sort_option, &top_option, &depth_option, &min_percent_option, &all_option
#define VIEW_OPTIONS &stage_option, &ranks_option, WINDOW_OPTIONS, SHAPE_OPTIONS

/* All but --ranks, which needs the trace. Text is cut to a readable length unless --all is given. */
bool read_view_options(const struct invocation *invocation, bool is_text, struct analysis_options *options,
                       struct error *error);

/* Gives a flag for each rank, for the caller to free, or NULL if --ranks was not given. */
bool read_ranks_option(const struct invocation *invocation, uint32_t rank_count, bool **ranks, struct error *error);
