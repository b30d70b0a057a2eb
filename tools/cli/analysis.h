/* What the commands that read a trace have in common: their options, and opening and analysing it. */
#pragma once

#include "analyzer/analyze.h"
#include "analyzer/output/render.h"
#include "tools/cli/view_options.h"

extern const struct command_option format_option, per_rank_option, memory_option, wide_option;

#define ANALYSIS_OPTIONS &format_option, &per_rank_option, &jobs_option, &memory_option

#define TRACE_HELP                                                                                                     \
    "TRACE is a folder that `spur record` wrote, sealed or not, or the .otf2 file of any OTF2 archive.\n"              \
    "A trace that is incomplete is read as far as it goes, with a warning."

struct reading {
    const struct invocation *invocation;
    enum output_format format;
    struct analysis_options options;
    struct trace *trace;
    bool *ranks; /* what the selection points to */
    struct result result;
    bool has_found; /* makes the exit status 1 */
};

/* Reads the options, opens the trace and calls `show`. Then prints the result's warnings, if there is a result, where
 * they are seen: after the output. Gives the exit status. */
int read_trace(const struct invocation *invocation, bool (*show)(struct reading *reading, struct error *error));

/* Fills the format and the options, but for the ranks. */
bool read_analysis_options(struct reading *reading, struct error *error);

/* Fills `reading->result`. */
bool analyze_reading(struct reading *reading, struct error *error);

/* Once the trace is open. */
bool choose_ranks(struct reading *reading, struct error *error);

/* Prints its warnings on stderr. */
void warn_of(const struct result *result);

/* Frees the result, and closes the trace. */
void close_reading(struct reading *reading);
