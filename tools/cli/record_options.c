/* One table ties each option to its variable. */
#include "tools/cli/record_options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/must.h"
#include "formats/filter/filter.h"
#include "formats/journal/variables.h"
#include "tools/cli/output.h"

enum { SMALLEST_LIMIT_BYTES = 1 << 20 };

const struct command_option output_option = {"output", 'o', "DIR",
                                             "the trace's folder (default: " DEFAULT_OUTPUT ", run-2.spur, ...)"};
const struct command_option no_seal_option = {"no-seal", 0, NULL, "leave the journal, for `spur seal` later"};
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

static const struct {
    const struct command_option *option;
    const char *variable;
    bool is_for_recorder;
} table[] = {
    {&output_option, OUTPUT_VARIABLE, false},
    {&force_option, FORCE_VARIABLE, false},
    {&plain_option, PLAIN_VARIABLE, true},
    {&no_seal_option, NO_SEAL_VARIABLE, false},
    {&no_fold_option, NO_FOLD_VARIABLE, true},
    {&watch_memory_option, MEMORY_VARIABLE, false},
    {&no_throttle_option, NO_THROTTLE_VARIABLE, true},
    {&include_option, INCLUDE_VARIABLE, true},
    {&exclude_option, EXCLUDE_VARIABLE, true},
    {&filter_option, FILTER_VARIABLE, true},
    {&max_size_option, MAX_SIZE_VARIABLE, true},
};

/* SPUR_NO_FOLD has always taken any word for a yes. */
static bool is_sound_flag(const char *variable, struct error *error) {
    static const char *const assents[] = {"1", "yes", "true", "on"};
    for (size_t i = 0; i < LENGTH(assents); i++)
        if (strcasecmp(variable_text(variable), assents[i]) == 0)
            return true;
    return strcmp(variable, NO_FOLD_VARIABLE) == 0 ||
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

/* The program may start in another folder. */
static void give_to_recorder(const struct invocation *invocation) {
    for (size_t i = 0; i < LENGTH(table); i++) {
        const char *value = option_value(invocation, table[i].option);
        char *path = value && table[i].option == &filter_option ? realpath(value, NULL) : NULL;
        if (value && table[i].is_for_recorder)
            must_succeed(setenv(table[i].variable, path ? path : table[i].option->argument ? value : "1", 1) == 0);
        free(path);
    }
}

static void warn(const char *message) {
    say("%s", message);
}

bool settle_record_options(struct invocation *invocation, struct error *error) {
    if (launcher_detect().rank == 0)
        variables_find_misspelt(warn);
    if (!take_variables(invocation, error) || !check_filter(invocation, error) || !check_size(invocation, error))
        return false;
    give_to_recorder(invocation);
    return true;
}
