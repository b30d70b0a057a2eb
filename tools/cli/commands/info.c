/* spur info */
#include <stdlib.h>

#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    reading->options.without_callers = true;
    reading->options.without_waits = reading->format != FORMAT_TEXT;
    if (reading->format == FORMAT_CSV)
        warn_if_given(reading->invocation, &per_rank_option,
                      "the CSV is of the whole trace. Text and JSON list threads");
    struct census census = {0};
    reading->options.census = &census;
    bool good = analyze_reading(reading, error);
    if (good)
        render_info(stdout, reading->format, reading->trace, &census, &reading->result);
    free(census.by_location);
    return good;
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
