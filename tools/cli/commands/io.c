/* spur io */
#include "tools/cli/analysis.h"

static const struct command_option by_option = {"by", 0, IO_TABLE_CHOICES,
                                                "only single files, groups of files, or call sites"};
static const struct command_option order_option = {"sort", 0, "time|count|bytes|name",
                                                   "the order of the lines (default: time)"};

static bool show(struct reading *reading, struct error *error) {
    static const enum sort_key keys[] = {SORT_TIME, SORT_COUNT, SORT_BYTES, SORT_NAME};
    int by = -1;
    int sort = 0;
    if (!option_choice(reading->invocation, &by_option, &by, error) ||
        !option_choice(reading->invocation, &order_option, &sort, error))
        return false;
    reading->options.shape.sort = keys[sort];
    reading->options.shape.hides_tiny &= sort == 0 && by < 0;
    reading->options.shape.without_tree = reading->options.names_code = reading->options.tallies_files = true;
    if (!analyze_reading(reading, error))
        return false;
    if (io_tables_are_empty(&reading->result.io) && reading->format == FORMAT_TEXT)
        warn_if_given(reading->invocation, &per_rank_option, "there is no I/O to show");
    render_io(stdout, reading->format, &reading->result, by, option_value(reading->invocation, &wide_option));
    return true;
}

const struct command io_command = {
    .name = "io",
    .purpose = "bytes, time and rate of file I/O, by file and by call site",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Shows what the program read and wrote through POSIX calls, stdio and MPI-IO: bytes, operations and their\n"
        "sizes, time, rate, time in metadata, and the ranks that took part. Files that differ only by a number are\n"
        "one line. It says when one rank writes for all, when writes are tiny, when fsync dominates, and when many\n"
        "ranks open or stat the same paths. CSV has each file, unless --by chooses another table.\n\n" TRACE_HELP,
    .examples = "  spur io run.spur\n"
                "  spur io run.spur --by file --sort bytes --top 20\n"
                "  spur io run.spur --stage Output --per-rank\n"
                "  spur io run.spur --format csv > files.csv",
    .options = {TEXT_OPTIONS, &by_option, &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &order_option, &top_option,
                &min_percent_option, &all_option, &symbols_option, ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
