/* The options of the commands that read a trace, and the steps around each such command. */
#include "tools/cli/analysis.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/journal/reader.h"
#include "formats/trace/late_names.h"
#include "formats/trace/open.h"
#include "tools/cli/screen.h"
#include "tools/cli/workers.h"

const struct command_option format_option = {"format", 0, "text|json|csv", "the form of the output (default: text)"};
const struct command_option per_rank_option = {"per-rank", 0, NULL, "also show each rank's own figures"};
const struct command_option unused_per_rank_option = {"per-rank", 0, NULL, "changes nothing here, and says so"};
const struct command_option memory_option = {"memory", 0, "SIZE",
                                             "use files in TMPDIR rather than more memory than this (default: 512M)"};
const struct command_option no_clock_repair_option = {"no-clock-repair", 0, NULL,
                                                      "take each host's times as they were recorded"};
const struct command_option wide_option = {"wide", 'w', NULL, "show every column, and names in full"};
const struct command_option legend_option = {"legend", 0, NULL, "explain the columns, as --wide and --all do too"};
const struct command_option stage_option = {"stage", 0, "NAME", "only this stage"};
const struct command_option ranks_option = {"ranks", 0, "LIST", "only these ranks, such as 0,4-7"};
const struct command_option program_option = {"program", 0, "NAME",
                                              "only the ranks of this program, where a script ran several"};
const struct command_option from_option = {"from", 0, "TIME",
                                           "only from this time after the first record: 2.5, 40ms, 3min"};
const struct command_option to_option = {"to", 0, "TIME", "only up to this time"};
const struct command_option until_option = {"until", 0, "TIME", "only up to this time; --to TIME does the same"};
const struct command_option steps_option = {"steps", 0, "A:B",
                                            "only these steps, both included: 10:20, 10:, :20 or 15"};
const struct command_option snapshot_option = {"snapshot", 0, "N|last", "as it stood at that snapshot, on each rank"};
const struct command_option callers_option = {"callers", 0, "NAME",
                                              "only this event, by who called it; `spur tree` takes a function too"};
const struct command_option functions_option = {"functions", 0, NULL,
                                                "put the program's functions into the call paths"};
const struct command_option no_functions_option = {"no-functions", 0, NULL,
                                                   "only events and calls, whose times are measured"};
const struct command_option symbols_option = {"symbols", 0, "PATH",
                                              "name stripped code from this unstripped copy, debug file or folder"};
const struct command_option sort_option = {"sort", 0, SORT_CHOICES, "the order of the lines (default: time)"};
const struct command_option top_option = {"top", 0, "N", "at most N lines in each list, or under each call path"};
const struct command_option depth_option = {"depth", 0, "N", "call paths of at most N names"};
const struct command_option min_percent_option = {"min-percent", 0, "P", "only lines with at least P% of the total"};
const struct command_option all_option = {"all", 'a', NULL,
                                          "do not cut long text, or leave out what the program has hidden"};

char *trimmed(char *name) {
    for (size_t length = name ? strlen(name) : 0; length > 0 && strchr(WHITE_SPACE, name[length - 1]);)
        name[--length] = '\0';
    return name ? name + strspn(name, WHITE_SPACE) : NULL;
}

/* The invocation has its own copy of each value. */
const char *option_name(const struct invocation *invocation, const struct command_option *option) {
    return trimmed((char *)option_value(invocation, option));
}

/* It moves past the number. Where there is none, that is `absent`. */
static uint64_t take_ordinal(const char **at, uint64_t absent) {
    char *end = NULL;
    uint64_t number = isdigit((unsigned char)**at) ? strtoull(*at, &end, 10) : absent;
    *at = end ? end : *at;
    return number;
}

static bool read_steps(const char *text, struct selection *selection, struct error *error) {
    const char *at = text;
    selection->last_step = selection->first_step = take_ordinal(&at, 1);
    if (*at == ':' || (*at == '-' && at > text)) {
        at++;
        selection->last_step = take_ordinal(&at, TO_THE_LAST);
    }
    return (*text && !*at && selection->first_step > 0 && selection->first_step <= selection->last_step) ||
           FAIL(error, "--steps takes steps such as 10:20, 10:, :20 or 15, counted from 1, not \"%s\"", text);
}

static bool read_snapshot(const char *text, struct selection *selection, struct error *error) {
    const char *at = text;
    bool is_last = strcmp(text, "last") == 0;
    selection->snapshot = is_last ? TO_THE_LAST : take_ordinal(&at, 0);
    return is_last || (!*at && selection->snapshot > 0 && selection->snapshot != TO_THE_LAST) ||
           FAIL(error, "--snapshot takes its number, counted from 1, or the word last, not \"%s\"", text);
}

static bool read_view_options(const struct invocation *invocation, bool is_text, struct analysis_options *options,
                              struct error *error) {
    struct selection *selection = &options->selection;
    struct shape *shape = &options->shape;
    int sort = SORT_TIME;
    const char *steps = option_name(invocation, &steps_option);
    const char *snapshot = option_name(invocation, &snapshot_option);
    const struct command_option *end =
        command_has_option(invocation->command, &until_option) ? &until_option : &to_option;
    if ((steps && !read_steps(steps, selection, error)) || (snapshot && !read_snapshot(snapshot, selection, error)) ||
        !option_seconds(invocation, &from_option, &selection->from_s, error) ||
        !option_seconds(invocation, end, &selection->to_s, error) ||
        !option_choice(invocation, &sort_option, &sort, error) ||
        !option_number(invocation, &top_option, 1, INT32_MAX, &shape->top, error) ||
        !option_number(invocation, &depth_option, 1, INT32_MAX, &shape->depth, error) ||
        !option_percent(invocation, &min_percent_option, 100, &shape->min_percent, error))
        return false;
    selection->stage = option_name(invocation, &stage_option);
    selection->callers = option_name(invocation, &callers_option);
    shape->sort = sort;
    shape->is_for_reading = is_text && command_has_option(invocation->command, &all_option) &&
                            !option_value(invocation, &all_option) && !option_value(invocation, &min_percent_option);
    shape->hides_tiny = shape->is_for_reading && !shape_has_limits(shape) && !option_value(invocation, &wide_option) &&
                        !option_value(invocation, &sort_option) && !selection->callers;
    return !option_value(invocation, end) || selection->to_s > selection->from_s ||
           FAIL(error, "--%s %s leaves no time: it must lie after %s", end->name, option_value(invocation, end),
                option_value(invocation, &from_option) ? "--from" : "0");
}

/* Blanks around the number are skipped. */
static bool take_rank(const char **at, unsigned long long *rank) {
    *at += strspn(*at, " ");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end = NULL;
    *rank = strtoull(*at, &end, 10);
    *at = end + strspn(end, " ");
    return true;
}

static bool read_ranks(const char *text, const struct trace *trace, bool **ranks, struct error *error) {
    uint32_t rank_count = (uint32_t)trace->definitions.ranks.count;
    *ranks = text ? must_allocate(rank_count, sizeof **ranks) : NULL;
    for (const char *at = text; at; at = *at ? at + 1 : NULL) {
        unsigned long long first = 0;
        bool good = take_rank(&at, &first);
        unsigned long long last = first;
        if (good && *at == '-') {
            at++;
            good = take_rank(&at, &last);
        }
        if (!good || last < first || (*at && *at != ','))
            return FAIL(error, "--ranks takes ranks and ranges such as 0,4-7, not \"%s\"", text);
        if (last >= rank_count)
            return FAIL(error, "--ranks names rank %llu, but %s has only ranks 0 to %u", last, trace->path,
                        rank_count - 1);
        memset(*ranks + first, true, last - first + 1);
    }
    return true;
}

/* Gives a flag for each rank, or NULL if neither option was given. */
static bool read_rank_options(const struct invocation *invocation, const struct trace *trace, bool **ranks,
                              struct error *error) {
    const char *program = option_name(invocation, &program_option);
    size_t count = trace->definitions.ranks.count;
    if (!read_ranks(option_name(invocation, &ranks_option), trace, ranks, error))
        return false;
    if (!program)
        return true;
    /* A forked helper is the same program as its rank, and counts only if it is chosen by its number. */
    size_t first_helper = *ranks ? count : definitions_job_rank_count(&trace->definitions);
    *ranks = *ranks ? *ranks : memset(must_allocate(count, sizeof **ranks), true, count);
    bool has_any = false;
    for (size_t rank = 0; rank < count; rank++) {
        if (rank == first_helper && has_any)
            memset(*ranks + rank, false, count - rank);
        has_any |= (*ranks)[rank] &= name_is(basename(trace->definitions.ranks.items[rank].program), basename(program));
    }
    return has_any ||
           FAIL(error, "no chosen rank of %s is the program \"%s\". `spur info --per-rank` lists the programs",
                trace->path, program);
}

bool choose_functions(struct reading *reading, bool by_default, struct error *error) {
    bool asks = option_value(reading->invocation, &functions_option);
    bool refuses = option_value(reading->invocation, &no_functions_option);
    reading->options.with_functions = asks || (by_default && !refuses);
    reading->options.names_code |= reading->options.with_functions;
    return !asks || !refuses || FAIL(error, "--functions and --no-functions exclude each other. Leave one out");
}

/* The anchor is written before the journal is removed. Beside a broken archive, the second read has the journal again.
 */
static bool was_sealed_meanwhile(const struct reading *reading) {
    return !reading->is_second_read && !reading->had_archive && reading->trace->format == TRACE_JOURNAL &&
           exists_in(reading->trace->path, ANCHOR_FILE);
}

bool confirm_reading(struct reading *reading, struct error *error) {
    reading->starts_over = was_sealed_meanwhile(reading);
    return !reading->starts_over ||
           FAIL(error, "%s was sealed while it was read. Run this again", reading->trace->path);
}

bool analyze_reading(struct reading *reading, struct error *error) {
    bool good = analyze(reading->trace, &reading->options, &reading->result, error);
    return confirm_reading(reading, error) && good;
}

/* Some commands have an --all of their own. */
static struct brevity brevity_of(const struct invocation *invocation) {
    bool is_brief = command_has_option(invocation->command, &legend_option) && !option_value(invocation, &wide_option);
    for (size_t i = 0; i < invocation->given.count; i++)
        is_brief &= strcmp(invocation->given.items[i].option->name, all_option.name) != 0;
    return (struct brevity){is_brief, is_brief && !option_value(invocation, &legend_option)};
}

bool read_analysis_options(struct reading *reading, struct error *error) {
    const struct invocation *invocation = reading->invocation;
    int format = FORMAT_TEXT;
    reading->options = (struct analysis_options){.memory_bytes = USUAL_MEMORY_BYTES,
                                                 .per_rank = option_value(invocation, &per_rank_option),
                                                 .without_repair = option_value(invocation, &no_clock_repair_option)};
    bool good = option_choice(invocation, &format_option, &format, error) &&
                option_jobs(invocation, &reading->options.jobs, error) &&
                option_size(invocation, &memory_option, &reading->options.memory_bytes, error) &&
                read_view_options(invocation, format == FORMAT_TEXT, &reading->options, error);
    reading->format = format;
    brevity_set(brevity_of(invocation));
    return good;
}

void warn_of(const struct result *result) {
    render_warnings(stderr, result, screen_is_terminal(STDERR_FILENO));
}

static bool has_lost_records_to_a_seal(const struct reading *reading) {
    if (!was_sealed_meanwhile(reading))
        return false;
    const struct journal_processes *processes = &((const struct journal *)reading->trace)->processes;
    for (size_t i = 0; i < processes->list.count; i++)
        if (processes->list.items[i].has_missed_frame)
            return true;
    return false;
}

static bool read_once(struct reading *reading, const char *path, trace_opener *open, trace_user *use,
                      struct error *error) {
    reading->path = path;
    reading->had_archive = exists_in(path, ANCHOR_FILE);
    reading->starts_over = false;
    if (!(reading->trace = open(reading, path, error))) {
        reading->starts_over = !reading->had_archive && exists_in(path, ANCHOR_FILE);
        return false;
    }
    bool good = read_rank_options(reading->invocation, reading->trace, &reading->ranks, error);
    reading->options.selection.ranks = reading->ranks;
    good = good && use(reading, error);
    if (has_lost_records_to_a_seal(reading))
        good = FAIL(error, "%s was sealed while it was read, so the output lacks records. Run this again", path);
    result_free(&reading->result);
    free(reading->ranks);
    reading->ranks = NULL;
    reading->trace->close(reading->trace);
    return good;
}

bool read_whole_trace(struct reading *reading, const char *path, trace_opener *open, trace_user *use,
                      struct error *error) {
    reading->is_second_read = false;
    bool good = read_once(reading, path, open, use, error);
    reading->is_second_read = reading->starts_over;
    return reading->is_second_read ? read_once(reading, path, open, use, error) : good;
}

struct trace *open_one_of_several(const struct reading *reading, const char *path, struct error *error) {
    struct trace *trace = trace_open(path, error);
    if (!trace)
        return NULL;
    progress_bar_start_for(trace);
    if (trace_name_late(trace, option_value(reading->invocation, &symbols_option), false, error))
        return trace;
    trace->close(trace);
    return NULL;
}

static struct trace *open_on_workers(const struct reading *reading, const char *path, struct error *error) {
    const char *symbols = option_value(reading->invocation, &symbols_option);
    symbols = symbols || !command_has_option(reading->invocation->command, &symbols_option) ? symbols : "";
    struct trace *trace = workers_open(path, symbols, error);
    if (trace)
        progress_bar_start_for(trace);
    return trace;
}

static bool show_and_warn(struct reading *reading, struct error *error) {
    /* A command changes its options, and points them to what lives only while it shows. */
    struct analysis_options given = reading->options;
    bool good = reading->invocation->command->show(reading, error);
    if (good && fflush(stdout) == 0)
        warn_of(&reading->result);
    reading->options = given;
    return good;
}

int read_trace(const struct invocation *invocation) {
    struct reading reading = {.invocation = invocation};
    struct error error;
    bool good = read_analysis_options(&reading, &error) &&
                read_whole_trace(&reading, invocation->operands[0], open_on_workers, show_and_warn, &error);
    return !good ? report(&error) : reading.has_found ? STATUS_FOUND : STATUS_SUCCESS;
}
