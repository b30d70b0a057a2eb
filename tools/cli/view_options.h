/* The options that choose a part of the run, and how much of the result is shown. */
#pragma once

#include "analyzer/analyze.h"
#include "tools/cli/command.h"

extern const struct command_option stage_option, ranks_option, program_option, from_option, to_option, until_option,
    steps_option, snapshot_option, callers_option, sort_option, top_option, depth_option, min_percent_option,
    all_option;

#define RANK_OPTIONS &ranks_option, &program_option
#define WINDOW_OPTIONS &from_option, &to_option, &steps_option, &snapshot_option
#define SHAPE_OPTIONS &sort_option, &top_option, &depth_option, &min_percent_option, &all_option
#define VIEW_OPTIONS &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, SHAPE_OPTIONS

/* The value of an option that takes a name, without the white space around it, such as a script's CR; or NULL. */
const char *option_name(const struct invocation *invocation, const struct command_option *option);

/* All but those for ranks, which need the trace. Text is cut to a readable length unless --all is given. */
bool read_view_options(const struct invocation *invocation, bool is_text, struct analysis_options *options,
                       struct error *error);

/* Gives a flag for each rank, for the caller to free, or NULL if neither option was given. */
bool read_rank_options(const struct invocation *invocation, const struct trace *trace, bool **ranks,
                       struct error *error);
