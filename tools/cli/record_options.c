/* One table ties each option to its variable. */
#include "tools/cli/record_options.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/filter/filter.h"
#include "formats/journal/variables.h"
#include "tools/cli/counters.h"
#include "tools/cli/output.h"

enum { SMALLEST_LIMIT_BYTES = 1 << 20 };

const struct command_option output_option = {"output", 'o', "DIR",
                                             "the trace's folder (default: " DEFAULT_OUTPUT ", run-2.spur, ...)"};
const struct command_option no_seal_option = {"no-seal", 0, NULL, "leave the journal, for `spur seal` later"};
const struct command_option resolution_option = {"resolution", 0, "TIME",
                                                 "round times to this, such as 100ns, for a smaller trace"};
const struct command_option no_fold_option = {"no-fold", 0, NULL, "keep a record of each poll that finds nothing"};
const struct command_option watch_memory_option = {"memory", 0, NULL,
                                                   "also record allocated and resident memory, at a cost per event"};
const struct command_option no_throttle_option = {"no-throttle", 0, NULL,
                                                  "time every call of short, frequent functions too"};
const struct command_option include_option = {"include", 0, "PATTERNS",
                                              "only functions and events such as 'solve*,main'"};
const struct command_option exclude_option = {"exclude", 0, "PATTERNS", "leave out those, even if they are included"};
const struct command_option filter_option = {"filter", 0, "FILE", "leave out what this Score-P filter file excludes"};
const struct command_option max_size_option = {"max-size", 0, "SIZE",
                                               "stop recording before the trace is larger, such as 2G"};

const struct command_option sample_option = {"sample", 0, "[=HZ]",
                                             "also sample every thread's call stack (default: 199 times a second)"};
const struct command_option sample_source_option = {"sample-source", 0, "perf|timer",
                                                    "sample only by this (default: perf where it is allowed)"};
const struct command_option sample_event_option = {"sample-event", 0, "NAME",
                                                   "sample by this PAPI event instead (default: PAPI_TOT_CYC)"};
const struct command_option sample_period_option = {"sample-period", 0, "N",
                                                    "once in so many of that event (default: 500000)"};
const struct command_option sample_stack_option = {"sample-stack", 0, "SIZE",
                                                   "look for callers in so much of the stack (default: 32K)"};
const struct command_option sample_stage_option = {"sample-stage", 0, "NAME", "sample only while this stage is pushed"};
const struct command_option sample_paused_option = {"sample-paused", 0, NULL,
                                                    "sample only once the program calls spur_sampling_start()"};
const struct command_option counters_option = {"counters", 0, "LIST",
                                               "read these PAPI counters at each begin, end and (timer) sample"};

static const struct {
    const struct command_option *option;
    const char *variable;
    bool is_for_recorder;
} table[] = {
    {&output_option, OUTPUT_VARIABLE, false},
    {&force_option, FORCE_VARIABLE, false},
    {&plain_option, PLAIN_VARIABLE, true},
    {&no_seal_option, NO_SEAL_VARIABLE, false},
    {&keep_journal_option, KEEP_JOURNAL_VARIABLE, false},
    {&resolution_option, RESOLUTION_VARIABLE, true},
    {&no_fold_option, NO_FOLD_VARIABLE, true},
    {&watch_memory_option, MEMORY_VARIABLE, false},
    {&no_throttle_option, NO_THROTTLE_VARIABLE, true},
    {&include_option, INCLUDE_VARIABLE, true},
    {&exclude_option, EXCLUDE_VARIABLE, true},
    {&filter_option, FILTER_VARIABLE, true},
    {&max_size_option, MAX_SIZE_VARIABLE, true},
    {&sample_option, SAMPLE_VARIABLE, true},
    {&sample_source_option, SAMPLE_SOURCE_VARIABLE, true},
    {&sample_event_option, SAMPLE_EVENT_VARIABLE, true},
    {&sample_period_option, SAMPLE_PERIOD_VARIABLE, true},
    {&sample_stack_option, SAMPLE_STACK_VARIABLE, true},
    {&sample_stage_option, SAMPLE_STAGE_VARIABLE, true},
    {&sample_paused_option, SAMPLE_PAUSED_VARIABLE, true},
    {&counters_option, COUNTERS_VARIABLE, true},
};

/* SPUR_NO_FOLD has always taken any word for a yes. */
static bool is_sound_flag(const char *variable, struct error *error) {
    return variable_is_yes(variable) || strcmp(variable, NO_FOLD_VARIABLE) == 0 ||
           FAIL(error, "%s takes 1 or 0, not \"%s\"", variable, variable_text(variable));
}

/* Inside another recording, the folder is that one's and not the user's choice. */
static bool take_variables(struct invocation *invocation, struct error *error) {
    for (size_t i = 0; i < LENGTH(table); i++) {
        const struct command_option *option = table[i].option;
        const char *text = variable_text(table[i].variable);
        if (!text || option_value(invocation, option) || (option == &output_option && variable_text(RUN_VARIABLE)) ||
            (!option->argument && !variable_is_on(table[i].variable)))
            continue;
        if (!option->argument && !is_sound_flag(table[i].variable, error))
            return false;
        option_set(invocation, option, option->argument ? text : "");
    }
    return true;
}

static bool check_filter(const struct invocation *invocation, struct error *error) {
    const char *path = option_value(invocation, &filter_option);
    struct filter filter = {0};
    bool good = !path || filter_read_file(&filter, path, error);
    filter_free(&filter);
    return good;
}

static bool check_size(const struct invocation *invocation, struct error *error) {
    size_t bytes = SMALLEST_LIMIT_BYTES;
    return option_size(invocation, &max_size_option, &bytes, error) &&
           (bytes >= SMALLEST_LIMIT_BYTES || FAIL(error, "--max-size %s leaves no room for records. Give at least 1M",
                                                  option_value(invocation, &max_size_option)));
}

static bool check_resolution(const struct invocation *invocation, struct error *error) {
    const char *text = option_value(invocation, &resolution_option);
    double nanoseconds = 0;
    return !text || resolution_parse(text, &nanoseconds) ||
           FAIL(error, "--resolution takes " RESOLUTION_FORM ", not \"%s\"", text);
}

/* The program may start in another folder. To a variable, 1 and 0 are yes and no. */
static char *value_for_recorder(const struct command_option *option, const char *value, bool is_typed) {
    if (!option->argument || (option == &sample_option && !*value))
        return must_copy("1");
    if (option == &sample_option && is_typed && strspn(value, "0123456789") == strlen(value))
        return must_format("%sHz", value);
    char *path = option == &filter_option ? realpath(value, NULL) : NULL;
    return path ? path : must_copy(value);
}

static void give_to_recorder(const struct invocation *invocation, bool has_typed_rate) {
    for (size_t i = 0; i < LENGTH(table); i++) {
        const char *value = option_value(invocation, table[i].option);
        if (!value || !table[i].is_for_recorder)
            continue;
        char *text = value_for_recorder(table[i].option, value, has_typed_rate);
        must_succeed(setenv(table[i].variable, text, 1) == 0);
        free(text);
    }
}

bool needs_sampler(void) {
    struct sample_options options;
    struct error ignored;
    return sample_options_read(&options, &ignored) && (options.source != SOURCE_NONE || options.counter_count > 0);
}

static bool check_sampling(struct error *error) {
    struct sample_options options;
    return sample_options_read(&options, error) && (options.papi_count == 0 || try_counters(&options, error));
}

static void warn(const char *message) {
    say("%s", message);
}

bool settle_record_options(struct invocation *invocation, struct error *error) {
    if (launcher_detect().rank == 0)
        variables_find_misspelt(warn);
    bool has_typed_rate = option_value(invocation, &sample_option);
    if (!take_variables(invocation, error) || !check_filter(invocation, error) || !check_size(invocation, error) ||
        !check_resolution(invocation, error))
        return false;
    give_to_recorder(invocation, has_typed_rate);
    return check_sampling(error);
}
