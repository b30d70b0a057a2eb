/* spur samples */
#include "analyzer/output/render.h"
#include "tools/cli/analysis.h"

static const struct command_option tree_option = {"tree", 0, NULL, "call paths, from main down"};
static const struct command_option callee_option = {"callers", 0, "NAME",
                                                    "who calls this function, and who calls those"};
static const struct command_option lines_option = {"lines", 0, NULL, "source lines; they need a build with -g"};
static const struct command_option inside_option = {"in", 0, "EVENT", "only the samples inside this event or stage"};
static const struct command_option inline_option = {"inline", 0, NULL,
                                                    "list inlined functions by themselves, as the other views do"};
static const struct command_option no_inline_option = {"no-inline", 0, NULL,
                                                       "count inlined code as the function that it is part of"};
static const struct command_option per_thread_option = {"per-thread", 0, NULL, "also show each thread's own figures"};
static const struct command_option order_option = {"sort", 0, SAMPLE_SORT_CHOICES,
                                                   "the order of the lines (default: self)"};

static bool read_query(const struct reading *reading, struct sample_query *query, struct error *error) {
    const struct invocation *invocation = reading->invocation;
    bool as_tree = option_value(invocation, &tree_option);
    bool as_lines = option_value(invocation, &lines_option);
    int sort = SAMPLE_SORT_SELF;
    if (!option_choice(invocation, &order_option, &sort, error))
        return false;
    *query = (struct sample_query){.sort = sort,
                                   .callee = option_name(invocation, &callee_option),
                                   .inside = option_name(invocation, &inside_option),
                                   .per_rank = reading->options.per_rank && reading->format != FORMAT_JSON,
                                   .per_thread = option_value(invocation, &per_thread_option),
                                   .shape = reading->options.shape};
    query->view = as_tree         ? SAMPLES_BY_PATH
                  : as_lines      ? SAMPLES_BY_LINE
                  : query->callee ? SAMPLES_BY_CALLER
                                  : SAMPLES_BY_FUNCTION;
    query->folds_inlined = option_value(invocation, &no_inline_option) ||
                           (query->view == SAMPLES_BY_FUNCTION && !option_value(invocation, &inline_option));
    return as_tree + as_lines + (query->callee != NULL) <= 1 ||
           FAIL(error, "--tree, --lines and --callers are different views. Give one of them");
}

static bool show(struct reading *reading, struct error *error) {
    struct samples samples = {0};
    reading->options.without_callers = reading->options.without_waits = true;
    reading->options.samples = &samples;
    bool good = read_query(reading, &samples.query, error) && analyze_reading(reading, error);
    if (good)
        render_samples(stdout, reading->format, &reading->result, &samples,
                       option_value(reading->invocation, &wide_option));
    samples_free(&samples);
    return good;
}

const struct command samples_command = {
    .name = "samples",
    .purpose = "which functions used the CPU",
    .operand = "TRACE",
    .uses_workers = true,
    .description = "Shows where the samples of `spur record --sample` fell: by function, the most first. No function\n"
                   "needs to be annotated for that.\n\n" TRACE_HELP,
    .examples = "  spur samples run.spur\n"
                "  spur samples run.spur --in KSPSolve --per-rank\n"
                "  spur samples run.spur --callers memcpy\n"
                "  spur samples run.spur --lines --top 10",
    .options = {&tree_option, &callee_option, &lines_option, &inside_option, &inline_option, &no_inline_option,
                &per_thread_option, TEXT_OPTIONS, &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &order_option,
                &top_option, &depth_option, &min_percent_option, &all_option, &symbols_option, ANALYSIS_OPTIONS},
    .run = read_trace,
    .show = show,
};
