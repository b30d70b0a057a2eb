/* spur placement */
#include "tools/cli/analysis.h"

static const struct command_option every_line_option = {
    "all", 'a', NULL, "a line for each host, rank and thread, however many there are"};

static bool has_placement(const struct definitions *definitions) {
    for (size_t rank = 0; rank < definitions->ranks.count; rank++)
        if (definitions->ranks.items[rank].placement)
            return true;
    return false;
}

static bool show(struct reading *reading, struct error *error) {
    if (!has_placement(&reading->trace->definitions))
        return FAIL(
            error,
            "%s does not say where its threads ran. Another tool or an older spur made it, or the program ended "
            "before it had done anything. Record a longer run with this spur",
            reading->trace->path);
    warn_if_given(reading->invocation, &unused_per_rank_option, "each rank has its line in any case");
    reading->options.shape.without_tree = reading->options.without_waits = true;
    reading->options.names_code = true; /* for the samples */
    if (!analyze_reading(reading, error))
        return false;
    render_placement(stdout, reading->format, &reading->result, option_value(reading->invocation, &every_line_option),
                     option_value(reading->invocation, &wide_option));
    return true;
}

const struct command placement_command = {
    .name = "placement",
    .purpose = "where threads ran, and whether they had cores",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Says whether threads outnumbered cores, were bound to too few or left some unused, and which option of the\n"
        "launcher mends that. Then shows for each host, rank and thread how long it ran, waited for a core and was\n"
        "blocked, with its affinity and peak memory. CSV has a line for each thread.\n\n" TRACE_HELP,
    .examples = "  spur placement run.spur\n"
                "  spur placement run.spur --ranks 0-3 --all\n"
                "  spur placement run.spur --format csv > threads.csv",
    .options = {TEXT_OPTIONS, RANK_OPTIONS, WINDOW_OPTIONS, &every_line_option, OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
