/* spur summary */
#include "tools/cli/analysis.h"

enum style { STYLE_SPUR, STYLE_PETSC };

static const struct command_option style_option = {"style", 0, "spur|petsc",
                                                   "petsc: the tables of PETSc's -log_view, from PETSc's counters"};

static const struct command_option by_option = {"by", 0, CODE_TABLE_CHOICES,
                                                "only the time by function, by MPI call site or by library"};

/* Beside the events, and by itself. */
enum { FEW_CODE_ROWS = 8, READABLE_CODE_ROWS = 30 };

/* PETSc's figures are over its own world, which may be a part of MPI's. */
static bool analyze_petscs_ranks(struct reading *reading, struct error *error) {
    if (!analyze_reading(reading, error))
        return false;
    struct result all = reading->result;
    uint32_t count = 0;
    for (uint32_t rank = 0; rank < all.trace_rank_count; rank++)
        count += all.ran_petsc[rank];
    if (count == 0 || count == all.rank_count)
        return true;
    reading->options.selection.ranks = all.ran_petsc;
    bool good = analyze_reading(reading, error);
    reading->result.selection.ranks = reading->options.selection.ranks = NULL;
    result_free(&all);
    return good;
}

static bool show_as_petsc(struct reading *reading, struct error *error) {
    static const struct command_option *const others[] = {
        &callers_option, &per_rank_option, &sort_option, &by_option, &top_option, &depth_option, &min_percent_option};
    for (size_t i = 0; i < LENGTH(others); i++)
        if (option_value(reading->invocation, others[i]))
            return FAIL(error, "--style petsc has PETSc's own lines in PETSc's order. Leave out that, or --%s",
                        others[i]->name);
    if (reading->format != FORMAT_TEXT)
        return FAIL(error,
                    "--style petsc is a layout of text. Leave it out: JSON and CSV have PETSc's counters in any case");
    reading->options.shape.is_for_reading = reading->options.shape.hides_tiny = false;
    if (!analyze_petscs_ranks(reading, error))
        return false;
    render_summary_petsc(stdout, &reading->result, option_value(reading->invocation, &all_option));
    return true;
}

static bool show(struct reading *reading, struct error *error) {
    reading->options.shape.without_tree = true;
    int style = STYLE_SPUR;
    int by = -1;
    if (!option_choice(reading->invocation, &style_option, &style, error) ||
        !option_choice(reading->invocation, &by_option, &by, error))
        return false;
    if (style == STYLE_PETSC)
        return show_as_petsc(reading, error);
    reading->options.shape.heeds_visibility = reading->format == FORMAT_TEXT && !reading->options.selection.callers &&
                                              !option_value(reading->invocation, &all_option);
    if (by >= 0 && reading->options.selection.callers)
        return FAIL(error, "--by and --callers choose different tables. Leave one out");
    reading->options.names_code = by >= 0 || (reading->format != FORMAT_CSV && !reading->options.selection.callers);
    reading->options.code_row_count = by >= 0 ? READABLE_CODE_ROWS : FEW_CODE_ROWS;
    if (!analyze_reading(reading, error))
        return false;
    if (by >= 0 && !reading->result.code.definitions)
        return FAIL(error, "%s has neither call paths nor samples of spur's. Record the program with this spur",
                    reading->trace->path);
    bool wide = option_value(reading->invocation, &wide_option);
    if (by >= 0)
        render_code_table(stdout, reading->format, &reading->result, by, wide);
    else
        render_summary(stdout, reading->format, &reading->result, wide);
    return true;
}

const struct command summary_command = {
    .name = "summary",
    .purpose = "time, flops and messages for each stage and event",
    .operand = "TRACE",
    .uses_workers = true,
    .description = "Shows, for each stage, every event and MPI call: how often and how long it ran, its flops and\n"
                   "messages, and how its time splits into computing, communicating and waiting for other ranks.\n"
                   "Then the program's functions, the MPI calls by call site, and the time by library.\n\n" TRACE_HELP,
    .examples = "  spur summary run.spur\n"
                "  spur summary run.spur --wide | less -S\n"
                "  spur summary run.spur --stage Solve --sort sync --top 10\n"
                "  spur summary run.spur --by site\n"
                "  spur summary run.spur --style petsc\n"
                "  spur summary run.spur --format json --per-rank > run.json",
    .options = {TEXT_OPTIONS, &style_option, &by_option, &callers_option, VIEW_OPTIONS, &symbols_option,
                ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
