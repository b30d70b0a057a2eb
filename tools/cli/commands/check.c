/* spur check */
#include "tools/cli/analysis.h"

static bool show(struct reading *reading, struct error *error) {
    warn_if_given(reading->invocation, &unused_per_rank_option, "each problem names its rank in any case");
    struct problems problems = {0};
    reading->options.without_callers = reading->options.without_waits = true;
    reading->options.problems = &problems;
    bool good = analyze_reading(reading, error);
    if (good)
        render_check(stdout, reading->format, reading->trace, &reading->result, &problems);
    reading->has_found = problems_count(&problems) > 0;
    problems_free(&problems);
    return good;
}

const struct command check_command = {
    .name = "check",
    .purpose = "is a trace whole and consistent?",
    .operand = "TRACE",
    .description =
        "Reads every record, and lists each problem with its file, thread and time: damage, ranks that were\n"
        "killed or are missing, misuse of spur's API, and messages or collectives without a partner.\n"
        "The exit status is 0 if there is none, 1 if there are some, and 2 if the trace cannot be read.",
    .examples = "  spur check run.spur\n"
                "  spur check run.spur --format csv > problems.csv",
    .options = {OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
