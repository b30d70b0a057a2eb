/* spur tree */
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    if (!choose_functions(reading, reading->format == FORMAT_TEXT, error) || !analyze_reading(reading, error))
        return false;
    render_tree(stdout, reading->format, &reading->result, option_value(reading->invocation, &wide_option));
    const char *callee = reading->options.selection.callers;
    if (callee && reading->result.has_functions && reading->result.threads.tree.list.count == 1 &&
        reading->result.devices.tree.list.count <= 1)
        say("warning: \"%.200s\" has no time in this tree, which lacks the threads that have only samples. For those, "
            "use "
            "`spur samples --callers`",
            callee);
    return true;
}

const struct command tree_command = {
    .name = "tree",
    .purpose = "the same time by call path",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Shows the call tree of stages, events, functions and MPI calls, the longest first. Times and calls are\n"
        "means over ranks, so a path's total is its self time plus its children's totals. JSON and CSV have\n"
        "the functions only with --functions.\n\n" TRACE_HELP,
    .examples = "  spur tree run.spur\n"
                "  spur tree run.spur --per-rank --depth 2\n"
                "  spur tree run.spur --callers MPI_Waitall\n"
                "  spur tree run.spur --format csv > tree.csv",
    .options = {TEXT_OPTIONS, &callers_option, &functions_option, &no_functions_option, VIEW_OPTIONS, &symbols_option,
                ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
