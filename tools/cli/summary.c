/* spur summary */
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    if (!analyze_reading(reading, error))
        return false;
    if (reading->format == FORMAT_TEXT)
        render_summary_text(stdout, &reading->result, option_value(reading->invocation, &wide_option));
    else
        (reading->format == FORMAT_JSON ? render_summary_json : render_summary_csv)(stdout, &reading->result);
    return true;
}

static int run(const struct invocation *invocation) {
    return read_trace(invocation, show);
}

const struct command summary_command = {
    .name = "summary",
    .purpose = "time, flops and messages for each stage and event",
    .operand = "TRACE",
    .description =
        "Shows, for each stage, every event and MPI call: how often and how long it ran, its flops and\n"
        "messages, and how its time splits into computing, communicating and waiting for other ranks.\n\n" TRACE_HELP,
    .examples = "  spur summary run.spur\n"
                "  spur summary run.spur --wide | less -S\n"
                "  spur summary run.spur --stage Solve --sort sync --top 10\n"
                "  spur summary run.spur --format json --per-rank > run.json",
    .options = {&wide_option, &callers_option, VIEW_OPTIONS, ANALYSIS_OPTIONS},
    .run = run,
};
