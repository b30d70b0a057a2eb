/* Writes the call tree for a viewer of profiles. */
#pragma once

#include "tools/cli/analysis.h"

extern const struct command_option metric_option, combine_option, each_rank_option;

enum profile_format { PROFILE_FOLDED, PROFILE_SPEEDSCOPE, PROFILE_CALLGRIND };

bool export_profile(struct reading *reading, enum profile_format format, const char *path, struct error *error);
