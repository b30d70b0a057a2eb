/* What the commands that read a trace have in common: the options that choose a part of the run and how much of the
 * result is shown, and opening and analysing the trace. */
#pragma once

#include "analyzer/analyze.h"
#include "analyzer/output/render.h"
#include "tools/cli/command.h"

extern const struct command_option stage_option, ranks_option, program_option, from_option, to_option, until_option,
    steps_option, snapshot_option, callers_option, functions_option, no_functions_option, symbols_option, sort_option,
    top_option, depth_option, min_percent_option, all_option, format_option, per_rank_option, unused_per_rank_option,
    memory_option, wide_option, legend_option, no_clock_repair_option;

#define TEXT_OPTIONS &wide_option, &legend_option
#define RANK_OPTIONS &ranks_option, &program_option
#define WINDOW_OPTIONS &from_option, &to_option, &steps_option, &snapshot_option
#define SHAPE_OPTIONS &sort_option, &top_option, &depth_option, &min_percent_option, &all_option
#define VIEW_OPTIONS &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, SHAPE_OPTIONS
#define ANALYSIS_OPTIONS &format_option, &per_rank_option, &no_clock_repair_option, &jobs_option, &memory_option
#define OPTIONS_WITHOUT_PER_RANK                                                                                       \
    &format_option, &unused_per_rank_option, &no_clock_repair_option, &jobs_option, &memory_option

#define TRACE_HELP                                                                                                     \
    "TRACE is a folder that `spur record` wrote, sealed or not, or the .otf2 file of any OTF2 archive.\n"              \
    "A trace that is incomplete is read as far as it goes, with a warning."

struct reading {
    const struct invocation *invocation;
    enum output_format format;
    struct analysis_options options;
    const char *path; /* as the user gave it */
    struct trace *trace;
    bool *ranks; /* what the selection points to */
    struct result result;
    void *data;                       /* the command's own, for its trace_user */
    bool had_archive;                 /* before it was opened */
    bool starts_over, is_second_read; /* see read_whole_trace */
    bool has_found;                   /* makes the exit status 1 */
};

/* Reads the options, opens the trace and calls the command's `show`. Then prints the result's warnings, if there is a
 * result, where they are seen: after the output. Gives the exit status. */
int read_trace(const struct invocation *invocation);

/* Fills the format and the options, but for the ranks. Text is cut to a readable length unless --all is given. */
bool read_analysis_options(struct reading *reading, struct error *error);

/* Whether the tree has functions, by the two options for that. */
bool choose_functions(struct reading *reading, bool by_default, struct error *error);

/* Fills `reading->result`. */
bool analyze_reading(struct reading *reading, struct error *error);

/* NULL on failure. */
typedef struct trace *trace_opener(const struct reading *reading, const char *path, struct error *error);
typedef bool trace_user(struct reading *reading, struct error *error);

/* How every command reads a trace: this opens it, chooses its ranks, calls `use`, and frees the result and the trace.
 * A seal takes a journal's files from under its reader. If confirm_reading has noticed that, all starts over, with the
 * archive. If records were lost to it later, when the output had begun, this fails. */
bool read_whole_trace(struct reading *reading, const char *path, trace_opener *open, trace_user *use,
                      struct error *error);

/* Fails if the journal has been sealed since it was opened. The caller then takes back what it has written, since it
 * will be called again. analyze_reading ends with this. */
bool confirm_reading(struct reading *reading, struct error *error);

/* For a command that takes several traces, so that --symbols need not fit each. */
trace_opener open_one_of_several;

/* Prints its warnings on stderr. */
void warn_of(const struct result *result);

/* Cuts off the white space around a name, such as a script's CR, in place. NULL gives NULL. */
char *trimmed(char *name);

/* The value of an option that takes a name, trimmed; or NULL. */
const char *option_name(const struct invocation *invocation, const struct command_option *option);
