/* spur report */
#include "analyzer/output/page/page.h"
#include "tools/cli/analysis.h"
#include "tools/cli/result_file.h"

static const struct command_option output_option = {"output", 'o', "FILE", "the page to write, or - for stdout"};

static bool show(struct reading *reading, struct error *error) {
    const char *path = option_value(reading->invocation, &output_option);
    struct pictures pictures = {0};
    struct result_file file;
    reading->options.explains = reading->options.names_code = reading->options.tallies_files = true;
    reading->options.shape = (struct shape){.is_for_reading = true};
    reading->options.pictures = &pictures;
    bool good = choose_functions(reading, true, error) &&
                result_file_check(path, option_value(reading->invocation, &force_option), false, error) &&
                analyze_reading(reading, error) && result_file_open(&file, path, error);
    if (good) {
        render_page(file.out, reading->trace, &reading->result, &pictures);
        good = result_file_close(&file, error);
    }
    pictures_free(&pictures);
    if (good)
        result_file_announce(path, "Open it in a browser; it needs no network");
    return good;
}

static bool prepare(struct invocation *invocation, struct error *error) {
    const char *path = option_value(invocation, &output_option);
    return (path && *path) || FAIL(error, "`spur report` needs -o, as in `spur report run.spur -o run.html`");
}

const struct command report_command = {
    .name = "report",
    .purpose = "one HTML page with the table, a flame graph and a timeline",
    .operand = "TRACE",
    .uses_workers = true,
    .description =
        "Writes one file that opens in a browser without a network, and can be mailed. It has the findings of\n"
        "`spur waits` and `spur io`, the table, a flame graph, a timeline, a heat map, the message matrix, histograms\n"
        "and the time per step. It stays under 10 MB: for the details of a long run, choose a part.\n\n" TRACE_HELP,
    .examples = "  spur report run.spur -o run.html\n"
                "  spur report run.spur --ranks 0-15 --from 10 --to 12 -o part.html",
    .options = {&output_option, &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &no_functions_option, &symbols_option,
                &force_option, &no_clock_repair_option, &jobs_option, &memory_option},
    .prepare = prepare,
    .run = read_trace,
    .show = show,
};
