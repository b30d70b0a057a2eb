/* spur summary */
#include "tools/cli/analysis.h"

enum style { STYLE_SPUR, STYLE_PETSC };

static const struct command_option style_option = {"style", 0, "spur|petsc",
                                                   "petsc: the tables of PETSc's -log_view, from PETSc's counters"};

static bool show(struct reading *reading, struct error *error) {
    int style = STYLE_SPUR;
    if (!option_choice(reading->invocation, &style_option, &style, error))
        return false;
    if (style == STYLE_PETSC &&
        (reading->format != FORMAT_TEXT || reading->options.selection.callers || reading->options.per_rank))
        return FAIL(error,
                    "--style petsc is a layout of text for all ranks. Leave out --format, --callers and --per-rank; "
                    "JSON and CSV have PETSc's counters in any case");
    bool shows_hidden = option_value(reading->invocation, &all_option);
    struct shape *shape = &reading->options.shape;
    shape->is_for_reading &= style == STYLE_SPUR;
    shape->heeds_visibility =
        style == STYLE_SPUR && reading->format == FORMAT_TEXT && !shows_hidden && !reading->options.selection.callers;
    if (!analyze_reading(reading, error))
        return false;
    if (style == STYLE_PETSC)
        render_summary_petsc(stdout, &reading->result, shows_hidden);
    else if (reading->format == FORMAT_TEXT)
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
                "  spur summary run.spur --style petsc\n"
                "  spur summary run.spur --format json --per-rank > run.json",
    .options = {&wide_option, &style_option, &callers_option, VIEW_OPTIONS, ANALYSIS_OPTIONS},
    .run = run,
};
