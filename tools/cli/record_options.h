/* The options of `spur record`. Each can also come from a variable, and the command line wins. */
#pragma once

#include "tools/cli/command.h"

extern const struct command_option output_option, no_seal_option, no_fold_option, watch_memory_option,
    no_throttle_option, include_option, exclude_option, filter_option, max_size_option, sample_option,
    sample_source_option, sample_event_option, sample_period_option, sample_stack_option, sample_stage_option,
    sample_paused_option, counters_option, resolution_option;

#define RECORD_OPTIONS                                                                                                 \
    &output_option, &force_option, &plain_option, &no_seal_option, &keep_journal_option, &resolution_option,           \
        &no_fold_option, &watch_memory_option, &no_throttle_option, &include_option, &exclude_option, &filter_option,  \
        &max_size_option, &sample_option, &sample_source_option, &sample_event_option, &sample_period_option,          \
        &sample_stack_option, &sample_stage_option, &sample_paused_option, &counters_option

/* Fills in what only the variables give, checks all values, and sets the variables that the recorder reads. */
bool settle_record_options(struct invocation *invocation, struct error *error);

/* Whether those variables ask for samples or counters. */
bool needs_sampler(void);
