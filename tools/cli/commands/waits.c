/* spur waits */
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    reading->options.shape.without_tree = true;
    if (!choose_functions(reading, reading->format != FORMAT_CSV, error))
        return false;
    reading->options.with_functions = false; /* they are named, but there is no tree for them */
    enum sort_key sort = reading->options.shape.sort;
    if (sort != SORT_TIME && sort != SORT_SYNC && sort != SORT_NAME && sort != SORT_RANK)
        return FAIL(error, "`spur waits` sorts by time, sync, name or rank, since its lists have no %s",
                    option_value(reading->invocation, &sort_option));
    reading->options.explains = true;
    if (!analyze_reading(reading, error))
        return false;
    render_waits(stdout, reading->format, &reading->result, &reading->options.shape,
                 option_value(reading->invocation, &wide_option));
    return true;
}

const struct command waits_command = {
    .name = "waits",
    .purpose = "who waited for whom, and why",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Says how much of the run was waiting, and which code on which rank caused it. Then shows the waits by\n"
        "pattern and call path, their root causes, the critical path, the efficiencies and the messages. For a job\n"
        "that hangs or was killed, it says where each rank was, what it waited for, and any deadlock.\n"
        "CSV has the functions only with --functions.\n\n" TRACE_HELP,
    .examples = "  spur waits run.spur\n"
                "  spur waits run.spur --stage Solve --depth 2\n"
                "  spur waits run.spur --from 10 --to 20 --per-rank",
    .options = {TEXT_OPTIONS, &functions_option, &no_functions_option, VIEW_OPTIONS, &symbols_option, ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
