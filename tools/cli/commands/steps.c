/* spur steps */
#include "tools/cli/analysis.h"

enum { USUAL_EVENTS = 6, MOST_EVENTS = 1000 };

static const struct command_option events_option = {"top", 0, "N",
                                                    "follow the N events with the most self time (default: 6)"};
static const struct command_option every_step_option = {"all", 'a', NULL,
                                                        "a line for each step, however many there are"};

static bool show(struct reading *reading, struct error *error) {
    const struct invocation *invocation = reading->invocation;
    struct selection *selection = &reading->options.selection;
    uint32_t event_count = USUAL_EVENTS;
    warn_if_given(invocation, &unused_per_rank_option, "steps are means over ranks. Choose one with --ranks");
    if (!selection->first_step) {
        selection->first_step = 1;
        selection->last_step = TO_THE_LAST;
    }
    if (!option_number(invocation, &events_option, 0, MOST_EVENTS, &event_count, error))
        return false;
    struct steps steps = {0};
    reading->options.shape.without_tree = reading->options.without_waits = true;
    reading->options.steps = &steps;
    reading->options.step_event_count = event_count;
    if (!analyze_reading(reading, error))
        return false;
    render_steps(stdout, reading->format, &reading->result, &steps, !option_value(invocation, &every_step_option),
                 option_value(invocation, &wide_option));
    steps_free(&steps);
    return true;
}

const struct command steps_command = {
    .name = "steps",
    .purpose = "time per step, and how the top events drift",
    .operand = "TRACE",
    .description =
        "Shows how long each iteration took, and which events grow or shrink as the run goes on. OpenFOAM's time\n"
        "steps are marked by themselves; other programs call spur_step().\n\n" TRACE_HELP,
    .examples = "  spur steps run.spur\n"
                "  spur steps run.spur --steps 100:120\n"
                "  spur steps run.spur --format csv > steps.csv",
    .options = {TEXT_OPTIONS, &steps_option, RANK_OPTIONS, &events_option, &every_step_option,
                OPTIONS_WITHOUT_PER_RANK},
    .run = read_trace,
    .show = show,
};
