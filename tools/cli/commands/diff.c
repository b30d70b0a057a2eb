/* spur diff */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/compare/diff.h"
#include "analyzer/compare/gate.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "tools/cli/analysis.h"

enum { READABLE_EVENTS = 25, READABLE_PATHS = 50 };

static const struct command_option tree_option = {"tree", 0, NULL, "compare call paths instead of events"};
static const struct command_option code_option = {"functions", 0, NULL,
                                                  "in CSV, list the functions instead of the events"};
static const struct command_option order_option = {"sort", 0, "time|self|count|flops|compute|comm|sync|io",
                                                   "by the change in this (default: time)"};
static const struct command_option lines_option = {"top", 0, "N", "show only the N largest changes as text"};
static const struct command_option limit_option = {"fail-above", 0, "P%",
                                                   "exit with 1 if NEW takes more than P% longer, or a run failed"};
static const struct command_option subject_option = {"fail-on", 0, "NAME",
                                                     "hold this event or stage to that limit, not the whole run"};

struct diffing {
    struct reading reading;
    struct side sides[SIDE_COUNT];
    int side; /* that is being read */
    bool is_tree, lists_functions;
    int order; /* the choices of --sort are in the order of `enum figure`, but for the last */
    uint32_t most_lines;
    double limit_percent;
};

static bool is_saved(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) && !ends_with(path, ".otf2") : ends_with(path, ".json");
}

static bool analyze_side(struct reading *reading, struct error *error) {
    struct diffing *self = reading->data;
    reading->options.names_code = !self->is_tree && (reading->format != FORMAT_CSV || self->lists_functions);
    if (!analyze_reading(reading, error))
        return false;
    self->sides[self->side] = side_of_result(&reading->result, reading->path, self->is_tree);
    return true;
}

/* What is saved comes first, since it decides between table and tree. */
static bool load_sides(struct diffing *self, struct error *error) {
    char *const *paths = self->reading.invocation->operands;
    if (self->reading.options.jobs > 1 && is_saved(paths[OLD]) && is_saved(paths[NEW]))
        warn_if_given(self->reading.invocation, &jobs_option, "saved results need no analysis");
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (is_saved(paths[side]) && !side_read(&self->sides[side], paths[side], error))
            return false;
        self->is_tree |= self->sides[side].is_tree;
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (self->sides[side].path && self->sides[side].is_tree != self->is_tree)
            return FAIL(
                error,
                "%s is a summary, which has no call paths. To compare trees, save `spur tree TRACE --format json`",
                paths[side]);
        self->side = side;
        self->reading.data = self;
        if (!self->sides[side].path &&
            !read_whole_trace(&self->reading, paths[side], open_one_of_several, analyze_side, error))
            return false;
    }
    if (self->is_tree && option_value(self->reading.invocation, &code_option))
        return FAIL(error,
                    "trees are compared without functions. Leave --functions out, or compare traces or summaries");
    for (int side = 0; side < SIDE_COUNT; side++)
        if (self->sides[side].is_outdated && self->sides[!side].helpers)
            return FAIL(
                error,
                "cannot compare %s with %s, which has helpers beside its MPI ranks: the earlier spur that saved "
                "it counted those as ranks. Save it again from its trace, or give that trace",
                paths[side], paths[!side]);
    if (isnan(self->sides[OLD].rows.items->of[FIGURE_SYNC]) || isnan(self->sides[NEW].rows.items->of[FIGURE_SYNC]))
        for (int side = 0; side < SIDE_COUNT; side++)
            side_count_sync_as_comm(&self->sides[side]);
    if (strcmp(self->sides[OLD].selection, self->sides[NEW].selection) != 0)
        *MUST_ADD(&self->sides[NEW].warnings) = (struct side_warning){
            must_copy("different_selections"),
            must_format("It covers the run%s, but %s covers the run%s.",
                        *self->sides[NEW].selection ? self->sides[NEW].selection : " as a whole", paths[OLD],
                        *self->sides[OLD].selection ? self->sides[OLD].selection : " as a whole")};
    return true;
}

static bool read_options(struct diffing *self, struct error *error) {
    const struct invocation *invocation = self->reading.invocation;
    if (!read_analysis_options(&self->reading, error))
        return false;
    self->reading.options.shape = (struct shape){0};
    self->is_tree = option_value(invocation, &tree_option);
    self->lists_functions = self->reading.format == FORMAT_CSV && option_value(invocation, &code_option);
    if (!self->lists_functions && !self->is_tree)
        warn_if_given(invocation, &code_option, "text and JSON have the functions anyway");
    return option_choice(invocation, &order_option, &self->order, error) &&
           option_number(invocation, &lines_option, 1, INT32_MAX, &self->most_lines, error) &&
           option_percent(invocation, &limit_option, 1e9, &self->limit_percent, error) &&
           (self->limit_percent >= 0 || !option_value(invocation, &subject_option) ||
            FAIL(error, "--fail-on needs a limit. Add --fail-above, as in --fail-above 5%%"));
}

static void show(const struct diffing *self, const struct comparison *comparison) {
    const struct invocation *invocation = self->reading.invocation;
    size_t most_lines = self->most_lines                        ? self->most_lines
                        : option_value(invocation, &all_option) ? SIZE_MAX
                        : self->is_tree                         ? READABLE_PATHS
                                                                : READABLE_EVENTS;
    if (self->lists_functions)
        render_function_changes(stdout, comparison);
    else
        render_diff(stdout, self->reading.format, comparison, most_lines, option_value(invocation, &wide_option));
    if (self->lists_functions && comparison->functions.count == 0)
        say("warning: functions are compared only where both runs have samples");
    (void)fflush(stdout);
    for (const struct side *side = self->sides; side < self->sides + SIDE_COUNT; side++)
        for (size_t i = 0; i < side->warnings.count; i++)
            say("warning: %s: %s", side->path, side->warnings.items[i].message);
}

static int judge(const struct diffing *self, const struct comparison *comparison) {
    struct error why;
    enum gate_outcome outcome =
        gate_judge(comparison, option_name(self->reading.invocation, &subject_option), self->limit_percent, &why);
    if (outcome != GATE_PASSES)
        say("%s", why.message);
    else if (self->sides[NEW].is_outdated)
        say("warning: %s is from an earlier spur, and does not say whether its run failed. Save it again, or give its "
            "trace",
            self->sides[NEW].path);
    return outcome == GATE_PASSES ? STATUS_SUCCESS : outcome == GATE_FAILS ? STATUS_FOUND : STATUS_FAILURE;
}

static int run(const struct invocation *invocation) {
    struct diffing self = {.reading.invocation = invocation, .limit_percent = -1};
    struct error error;
    int status = read_options(&self, &error) && load_sides(&self, &error) ? STATUS_SUCCESS : report(&error);
    if (status == STATUS_SUCCESS) {
        struct comparison comparison = compare_sides(self.sides, self.order > FIGURE_SYNC ? FIGURE_IO : self.order);
        show(&self, &comparison);
        status = self.limit_percent >= 0 ? judge(&self, &comparison) : status;
        comparison_free(&comparison);
    }
    side_free(&self.sides[OLD]);
    side_free(&self.sides[NEW]);
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .purpose = "what changed between two runs",
    .operand = "OLD NEW",
    .takes_two = true,
    .description =
        "Shows how time, calls, flops, computing, communicating and waiting changed, the largest change first.\n"
        "Where both runs have samples, it also compares their functions.\n"
        "With different numbers of ranks, it adds each event's speed-up and efficiency.\n\n"
        "OLD and NEW are traces, or files that `spur summary` or `spur tree` wrote with --format json.\n"
        "--program, --steps and the like apply to traces; a file has the part that it was saved with.",
    .examples = "  spur diff before.spur after.spur\n"
                "  spur diff before.spur after.spur --tree --steps 10:100\n"
                "  spur summary good.spur --format json > baseline.json\n"
                "  spur diff baseline.json run.spur --fail-above 5%",
    .options = {&tree_option, &code_option, TEXT_OPTIONS, &order_option, &lines_option, &all_option, &limit_option,
                &subject_option, RANK_OPTIONS, WINDOW_OPTIONS, &symbols_option, &format_option, &no_clock_repair_option,
                &jobs_option, &memory_option},
    .run = run,
};
