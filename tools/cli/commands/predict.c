/* spur predict */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "tools/cli/analysis.h"

#define LEAST_FACTOR 0.001

static const struct command_option faster_option = {
    "faster", 0, "NAME=FACTOR", "make that event or function so many times as fast; inf removes it"};
static const struct command_option balance_option = {"balance", 0, "NAME",
                                                     "spread its time evenly over ranks and threads"};
static const struct command_option network_option = {"instant-network", 0, NULL,
                                                     "MPI's calls take no time but their waits"};
static const struct command_option self_option = {"self", 0, NULL,
                                                  "a NAME means its own time, without that of what it calls"};
static const struct command_option among_option = {"among", 0, "ranks|threads", "balance only among those"};

/* The name may have a = of its own, as operator= has. It cuts the text there. */
static bool read_faster(char *text, struct proposed_change *change, struct error *error) {
    char *sign = strrchr(text, '=');
    char *end = NULL;
    double factor = sign ? strtod(sign + 1, &end) : 0;
    if (!sign || sign == text || end == sign + 1 || (*end && strcmp(end, "x") != 0) || !(factor >= LEAST_FACTOR))
        return FAIL(error,
                    "--faster takes a name and a factor of at least %g, such as solve=2 or solve=1.25, not \"%s\"",
                    LEAST_FACTOR, text);
    *sign = '\0';
    *change = (struct proposed_change){CHANGE_FASTER, trimmed(text), factor};
    return true;
}

static bool read_proposal(const struct invocation *invocation, struct proposal *proposal, struct error *error) {
    int among = -1;
    bool balances = option_value(invocation, &balance_option);
    for (const struct given_option *given = invocation->given.items;
         given < invocation->given.items + invocation->given.count; given++) {
        if (given->option != &faster_option && given->option != &balance_option)
            continue;
        struct proposed_change *change = MUST_ADD(&proposal->changes);
        *change = (struct proposed_change){CHANGE_BALANCE, trimmed(given->value), 1};
        if (given->option == &faster_option && !read_faster(trimmed(given->value), change, error))
            return false;
    }
    if (proposal->changes.count == 0)
        warn_if_given(invocation, &self_option, "no change has a name");
    if (!balances)
        warn_if_given(invocation, &among_option, "nothing is balanced");
    if (option_value(invocation, &network_option))
        *MUST_ADD(&proposal->changes) = (struct proposed_change){.kind = CHANGE_INSTANT_NETWORK};
    proposal->is_self = option_value(invocation, &self_option);
    bool good = option_choice(invocation, &among_option, &among, error);
    proposal->among = among < 0 ? AMONG_RANKS | AMONG_THREADS : among == 0 ? AMONG_RANKS : AMONG_THREADS;
    return good;
}

static bool show(struct reading *reading, struct error *error) {
    struct proposal proposal = {0};
    warn_if_given(reading->invocation, &unused_per_rank_option, "the prediction is of the whole run");
    reading->options.shape = (struct shape){.without_tree = true};
    reading->options.per_rank = false;
    reading->options.names_code = true;
    reading->options.proposal = &proposal;
    bool good = read_proposal(reading->invocation, &proposal, error) && analyze_reading(reading, error);
    if (good)
        render_predict(stdout, reading->format, &reading->result, option_value(reading->invocation, &wide_option));
    reading->options.proposal = NULL;
    free(proposal.changes.items);
    return good;
}

const struct command predict_command = {
    .name = "predict",
    .purpose = "how long the run would take after a change",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Replays the run with some code faster or balanced, or on a network that takes no time, and works out every\n"
        "wait again. So code off the critical path gains nothing. --faster and --balance may be repeated.\n"
        "A NAME is an event, an MPI function or a function of the program, with all that it calls but MPI.\n"
        "--stage, --ranks and the like limit where the changes apply; the time is always that of the whole "
        "run.\n\n" TRACE_HELP,
    .examples = "  spur predict run.spur --faster assemble=2\n"
                "  spur predict run.spur --balance compute_forces --instant-network\n"
                "  spur predict run.spur --faster write_output=10 --ranks 0",
    .options = {&faster_option, &balance_option, &network_option, &self_option, &among_option, &wide_option,
                &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &symbols_option, OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
