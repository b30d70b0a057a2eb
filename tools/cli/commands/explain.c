/* spur explain */
#include <stdlib.h>

#include "formats/base/must.h"
#include "formats/base/shell.h"
#include "tools/cli/analysis.h"

enum { USUAL_FINDINGS = 5 };

static const struct command_option every_finding_option = {"all", 'a', NULL,
                                                           "all findings, even if they fill more than a screen"};
static const struct command_option findings_option = {"top", 0, "N", "at most N findings (default: 5)"};

/* As the commands that show the detail need them. The caller frees it. */
static char *selection_words(const struct invocation *invocation) {
    static const struct command_option *const options[] = {&stage_option, RANK_OPTIONS, WINDOW_OPTIONS};
    char *words = must_copy("");
    for (size_t i = 0; i < LENGTH(options); i++) {
        char *word = option_value(invocation, options[i]) ? shell_word(option_name(invocation, options[i])) : NULL;
        if (word)
            must_append(&words, " --%s %s", options[i]->name, word);
        free(word);
    }
    return words;
}

static bool show(struct reading *reading, struct error *error) {
    const struct invocation *invocation = reading->invocation;
    bool shows_all = option_value(invocation, &every_finding_option);
    uint32_t most = shows_all ? NONE : USUAL_FINDINGS;
    warn_if_given(invocation, &unused_per_rank_option, "each finding names its ranks");
    if (!option_number(invocation, &findings_option, 1, INT32_MAX, &most, error))
        return false;
    reading->options.shape = (struct shape){.without_tree = true};
    reading->options.per_rank = false;
    reading->options.advises = reading->options.names_code = reading->options.tallies_files = true;
    if (!analyze_reading(reading, error))
        return false;
    char *trace = shell_word(invocation->operands[0]);
    char *selection = selection_words(invocation);
    render_explain(stdout, reading->format, &reading->result,
                   &(struct advice_view){trace, selection, most, !shows_all && most <= USUAL_FINDINGS});
    free(trace);
    free(selection);
    return true;
}

const struct command explain_command = {
    .name = "explain",
    .purpose = "what limits the run, what to change, and what that would gain",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Says on one screen where the time went, and lists the changes that would save the most. Each has its\n"
        "function and line, its ranks, what to try, and the command that shows more. A saving is predicted by\n"
        "replaying the run with that one change, so savings do not add up.\n\n" TRACE_HELP,
    .examples = "  spur explain run.spur\n"
                "  spur explain run.spur --stage Solve\n"
                "  spur explain run.spur --format json",
    .options = {&stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &findings_option, &every_finding_option, &symbols_option,
                OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
