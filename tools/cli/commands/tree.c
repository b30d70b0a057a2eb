/* spur tree */
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    if (!analyze_reading(reading, error))
        return false;
    render_tree(stdout, reading->format, &reading->result, option_value(reading->invocation, &wide_option));
    return true;
}

const struct command tree_command = {
    .name = "tree",
    .purpose = "the same time by call path",
    .operand = "TRACE",
    .uses_workers = true,
    .description = "Shows the call tree of stages, events and MPI calls, the longest first. Times and calls are means\n"
                   "over ranks, so a path's total is its self time plus its children's totals.\n\n" TRACE_HELP,
    .examples = "  spur tree run.spur\n"
                "  spur tree run.spur --per-rank --depth 2\n"
                "  spur tree run.spur --callers MPI_Waitall\n"
                "  spur tree run.spur --format csv > tree.csv",
    .options = {&wide_option, &callers_option, VIEW_OPTIONS, ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
