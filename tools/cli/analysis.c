/* The frame around each analysis command. */
#include "tools/cli/analysis.h"

#include <stdlib.h>
#include <unistd.h>

#include "tools/cli/progress_bar.h"
#include "tools/cli/screen.h"
#include "tools/cli/workers.h"

const struct command_option format_option = {"format", 0, "text|json|csv", "the form of the output (default: text)"};
const struct command_option per_rank_option = {"per-rank", 0, NULL, "also show each rank's own figures"};
const struct command_option memory_option = {"memory", 0, "SIZE",
                                             "use files in TMPDIR rather than more memory than this (default: 512M)"};
const struct command_option wide_option = {"wide", 'w', NULL, "show every column, and names in full"};

bool analyze_reading(struct reading *reading, struct error *error) {
    return analyze(reading->trace, &reading->options, &reading->result, error);
}

bool read_analysis_options(struct reading *reading, struct error *error) {
    const struct invocation *invocation = reading->invocation;
    int format = FORMAT_TEXT;
    reading->options = (struct analysis_options){.memory_bytes = USUAL_MEMORY_BYTES,
                                                 .per_rank = option_value(invocation, &per_rank_option)};
    bool good = option_choice(invocation, &format_option, &format, error) &&
                option_jobs(invocation, &reading->options.jobs, error) &&
                option_size(invocation, &memory_option, &reading->options.memory_bytes, error) &&
                read_view_options(invocation, format == FORMAT_TEXT, &reading->options, error);
    reading->format = format;
    return good;
}

bool choose_ranks(struct reading *reading, struct error *error) {
    bool good = read_rank_options(reading->invocation, reading->trace, &reading->ranks, error);
    reading->options.selection.ranks = reading->ranks;
    return good;
}

void warn_of(const struct result *result) {
    render_warnings(stderr, result, screen_is_terminal(STDERR_FILENO));
}

void close_reading(struct reading *reading) {
    result_free(&reading->result);
    free(reading->ranks);
    reading->ranks = NULL;
    reading->trace->close(reading->trace);
}

int read_trace(const struct invocation *invocation, bool (*show)(struct reading *reading, struct error *error)) {
    struct reading reading = {.invocation = invocation};
    struct error error;
    if (!read_analysis_options(&reading, &error))
        return report(&error);
    reading.trace = workers_open(invocation->operands[0], &error);
    if (!reading.trace)
        return report(&error);
    progress_bar_start_for(reading.trace);
    bool good = choose_ranks(&reading, &error) && show(&reading, &error);
    if (good && fflush(stdout) == 0)
        warn_of(&reading.result);
    close_reading(&reading);
    return !good ? report(&error) : reading.has_found ? STATUS_FOUND : STATUS_SUCCESS;
}
