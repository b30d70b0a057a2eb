/* spur scaling */
#include "analyzer/scaling/scaling.h"
#include "tools/cli/analysis.h"
#include "tools/cli/result_file.h"

enum { READABLE_ROWS = 10 };

static const struct command_option weak_option = {"weak", 0, NULL,
                                                  "the problem grows with the cores (default: it stays the same)"};
static const struct command_option page_option = {"output", 'o', "FILE",
                                                  "write a page with plots in the place of the text, or - for stdout"};
static const struct command_option lines_option = {"top", 0, "N",
                                                   "show only the N largest losses of each kind (default: 10)"};

static bool add_run(struct reading *reading, struct error *error) {
    struct scaling *scaling = reading->data;
    const char *path = reading->path;
    bool good = analyze_reading(reading, error);
    if (good && reading->result.folded.effect == FOLD_LEFT_OUT)
        good = FAIL(error,
                    "`spur scaling` needs the waits, and a part of %s has only totals (--max-size). Choose steps or a "
                    "time that all runs have in detail, or compare with `spur diff`",
                    path);
    if (good)
        scaling_add(scaling, path, &reading->result, &reading->trace->definitions);
    return good;
}

static bool write_page(const char *path, const struct scaling_view *view, struct error *error) {
    struct result_file file;
    if (!result_file_open(&file, path, error))
        return false;
    render_scaling_page(file.out, view);
    if (!result_file_close(&file, error))
        return false;
    result_file_announce(path, "Open it in a browser; it needs no network");
    return true;
}

static bool show(const struct invocation *invocation, struct scaling *scaling, struct error *error) {
    struct reading reading = {.invocation = invocation, .data = scaling};
    const char *page = option_value(invocation, &page_option);
    uint32_t most_rows = option_value(invocation, &all_option) ? NONE : READABLE_ROWS;
    if (!read_analysis_options(&reading, error) ||
        !option_number(invocation, &lines_option, 1, INT32_MAX, &most_rows, error))
        return false;
    if (page && (!*page || option_value(invocation, &format_option)))
        return FAIL(error,
                    "-o takes the name of a page, as in -o scaling.html, and no --format. JSON and CSV go to stdout");
    if (page && !result_file_check(page, option_value(invocation, &force_option), false, error))
        return false;
    reading.options.shape = (struct shape){.without_tree = true};
    reading.options.explains = reading.options.names_code = true;
    for (char **path = invocation->operands; *path; path++)
        if (!read_whole_trace(&reading, *path, open_one_of_several, add_run, error))
            return false;
    if (!scaling_finish(scaling, error))
        return false;
    struct scaling_view view = {scaling, most_rows, option_value(invocation, &wide_option) || page};
    if (page)
        return write_page(page, &view, error);
    render_scaling(stdout, reading.format, &view);
    return true;
}

static int run(const struct invocation *invocation) {
    struct scaling scaling = {.is_weak = option_value(invocation, &weak_option)};
    struct error error;
    bool good = show(invocation, &scaling, &error);
    (void)fflush(stdout);
    for (size_t i = 0; good && i < scaling.runs.count; i++)
        for (size_t k = 0; k < scaling.runs.items[i].warnings.count; k++)
            say("warning: %s: %s", scaling.runs.items[i].path, scaling.runs.items[i].warnings.items[k].message);
    scaling_free(&scaling);
    return good ? STATUS_SUCCESS : report(&error);
}

const struct command scaling_command = {
    .name = "scaling",
    .purpose = "speed-up over several runs, and the code that stops scaling",
    .operand = "TRACE TRACE...",
    .takes_two = true,
    .takes_more = true,
    .description =
        "Takes runs of one program on different numbers of ranks or threads, in any order. Gives each one's speed-up\n"
        "and POP's efficiencies, and names the functions and call sites that lose the most against ideal "
        "scaling.\n\n" TRACE_HELP,
    .examples = "  spur scaling np1.spur np2.spur np4.spur np8.spur\n"
                "  spur scaling --weak small.spur large.spur --stage Solve\n"
                "  spur scaling np*.spur -o scaling.html",
    .options = {&weak_option, &page_option, TEXT_OPTIONS, &lines_option, &all_option, &stage_option, &program_option,
                &steps_option, &symbols_option, &force_option, &format_option, &no_clock_repair_option, &jobs_option,
                &memory_option},
    .run = run,
};
