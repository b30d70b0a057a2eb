/* spur info */
#include <stdlib.h>

#include "analyzer/passes/census.h"
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    reading->options.shape.without_tree = true;
    if (reading->format == FORMAT_CSV)
        warn_if_given(reading->invocation, &per_rank_option,
                      "the CSV is of the whole trace. Text and JSON list threads");
    if (!analyze_reading(reading, error))
        return false;
    struct census census;
    take_census(reading->trace, reading->options.jobs, &census);
    render_info(stdout, reading->format, reading->trace, &census, &reading->result);
    free(census.by_location);
    return true;
}

const struct command info_command = {
    .name = "info",
    .purpose = "what a trace holds, and whether it is complete",
    .operand = "TRACE",
    .description = "Shows what ran, where and when, the trace's format and size, and its records by kind.\n"
                   "With --per-rank, it lists every thread.\n\n" TRACE_HELP,
    .examples = "  spur info run.spur\n"
                "  spur info run.spur --format json",
    .options = {ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
