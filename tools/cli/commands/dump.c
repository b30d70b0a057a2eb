/* spur dump */
#include <stdlib.h>

#include "analyzer/selection.h"
#include "formats/base/must.h"
#include "tools/cli/analysis.h"

static const struct command_option rank_option = {"rank", 'r', "N", "only this rank's records"};

static bool show(struct reading *reading, struct error *error) {
    reading->options.shape.without_tree = reading->options.without_repair = true;
    warn_if_given(reading->invocation, &unused_per_rank_option, "each record names its rank in any case");
    struct selection *selection = &reading->options.selection;
    if (reading->options.jobs > 1 && reading->format != FORMAT_JSON && !selection->first_step && !selection->snapshot)
        warn_if_given(reading->invocation, &jobs_option, "one thread writes the records in their order");
    uint32_t rank = NONE;
    if (!option_number(reading->invocation, &rank_option, 0, (uint32_t)reading->trace->definitions.ranks.count - 1,
                       &rank, error) ||
        (reading->format == FORMAT_JSON && !analyze_reading(reading, error)))
        return false;
    struct span *windows = selection_windows(selection, reading->trace, reading->options.jobs, NULL, error);
    if (!windows)
        return false;
    bool *ranks = must_allocate(reading->trace->definitions.ranks.count, sizeof *ranks);
    if (rank != NONE)
        ranks[rank] = true;
    struct error damage = {""};
    render_dump(stdout, reading->format, reading->trace, rank != NONE ? ranks : selection->ranks, windows,
                &reading->result, &damage);
    free(ranks);
    free(windows);
    const struct definitions *definitions = &reading->trace->definitions;
    if (!damage.message[0] && definitions_first_loss(definitions))
        error_set(&damage, "%s", definitions_first_loss(definitions)->text);
    if (damage.message[0] && reading->format != FORMAT_JSON)
        say("warning: The trace is incomplete: %s.", damage.message);
    else if (definitions->flaws.count > 0 && reading->format != FORMAT_JSON)
        say("warning: %s.", definitions->flaws.items[0].text);
    return true;
}

const struct command dump_command = {
    .name = "dump",
    .purpose = "the records as text",
    .operand = "TRACE",
    .description =
        "Prints every record, thread by thread, as RANK.THREAD SECONDS KIND DETAILS. Seconds count from the\n"
        "trace's first record. Peers and roots are ranks in their communicator. Times are as they were\n"
        "recorded, without the repair of the hosts' clocks that the other commands make.\n\n" TRACE_HELP,
    .examples = "  spur dump run.spur | less\n"
                "  spur dump run.spur --rank 3 | tail",
    .options = {&rank_option, RANK_OPTIONS, WINDOW_OPTIONS, OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
