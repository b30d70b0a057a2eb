/* Parses a command's arguments. */
#include "tools/cli/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"
#include "formats/base/spelling.h"
#include "tools/cli/help.h"

enum { FIRST_OPTION_CODE = 256 };

const struct command_option jobs_option = {"jobs", 'j', "N",
                                           "use N threads (default: all cores, or one for each MPI worker)"};
const struct command_option keep_journal_option = {"keep-journal", 0, NULL,
                                                   "also keep the journal, the smaller thing to copy of a long run"};
const struct command_option plain_option = {"plain", 0, NULL, "write uncompressed OTF2, which any viewer opens"};
const struct command_option force_option = {"force", 'f', NULL, "replace the trace or the file that -o names"};

void say(const char *format, ...) {
    char message[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *harmless = text_harmless(message);
    char *line = must_format("spur: %s\n", harmless);
    (void)fputs(line, stderr);
    free(line);
    free(harmless);
}

int report(const struct error *error) {
    say("%s", error->message);
    return STATUS_FAILURE;
}

static int place_of(const struct command *command, int code) {
    for (int place = 0; command->options[place]; place++)
        if (code == FIRST_OPTION_CODE + place || (code && code == command->options[place]->letter))
            return place;
    return -1;
}

/* As "json" is one of --format. */
static const struct command_option *option_with_choice(const struct command *command, const char *word) {
    size_t length = strlen(word);
    for (const struct command_option *const *at = command->options; *at; at++) {
        const char *choice = (*at)->argument && strchr((*at)->argument, '|') ? (*at)->argument : "";
        for (size_t own; *choice; choice += own + (choice[own] == '|')) {
            own = strcspn(choice, "|");
            if (own == length && strncmp(choice, word, length) == 0)
                return *at;
        }
    }
    return NULL;
}

/* getopt takes the start of a name for the whole, unless several begin so. */
static bool refuse_option(const struct command *command, const char *argument, struct error *error) {
    const char *typed = argument + strspn(argument, "-");
    struct guess guess = {.typed = typed, .length = strcspn(typed, "=")};
    const char *begun[2] = {NULL, NULL};
    guess_consider(&guess, "help", 0);
    for (const struct command_option *const *at = command->options; *at; at++) {
        guess_consider(&guess, (*at)->name, 0);
        if (strncmp((*at)->name, typed, guess.length) == 0)
            begun[begun[0] != NULL] = (*at)->name;
    }
    if (guess.best && guess.slips == 0 && typed[guess.length] && strncmp(guess.best, typed, guess.length) == 0)
        return FAIL(error, "--%s takes no value", guess.best);
    error_set(error, "`spur %s` has no option %s", command->name, argument);
    const struct command_option *chooser = option_with_choice(command, typed);
    if (chooser)
        error_advise(error, "Did you mean --%s %s?", chooser->name, typed);
    else if (begun[1])
        error_advise(error, "Did you mean --%s or --%s?", begun[0], begun[1]);
    else if (guess.best)
        error_advise(error, "Did you mean --%s?", guess.best);
    return false;
}

/* Sets `*help` and stops if help is asked for. */
static bool parse(struct invocation *invocation, int count, char **arguments, bool *help, struct error *error) {
    const struct command *command = invocation->command;
    struct option long_options[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MAX_OPTIONS + 4];
    char *end = stpcpy(letters, command->runs_program ? "+:h" : ":h");
    for (int place = 0; command->options[place]; place++) {
        const struct command_option *option = command->options[place];
        long_options[place + 1] = (struct option){option->name,
                                                  !option->argument            ? no_argument
                                                  : option_is_optional(option) ? optional_argument
                                                                               : required_argument,
                                                  NULL, FIRST_OPTION_CODE + place};
        if (option->letter)
            end += sprintf(end, "%c%s", option->letter, option->argument ? ":" : "");
    }
    for (int code; !*help && (code = getopt_long(count, arguments, letters, long_options, NULL)) != -1;) {
        int place = place_of(command, code);
        const char *value = optarg ? optarg : "";
        if (place >= 0)
            option_set(invocation,
                       command->divert ? command->divert(command->options[place], value) : command->options[place],
                       value);
        else if (code == ':')
            return FAIL(error, "%s needs a value", arguments[optind - 1]);
        else if (code == '?' && optopt > 0 && optopt < FIRST_OPTION_CODE)
            return FAIL(error, "`spur %s` has no option -%c", command->name, optopt);
        else if (code == '?')
            return refuse_option(command, arguments[optind - 1], error);
        *help = code == 'h';
    }
    invocation->operands = arguments + optind;
    if (!*help && command->takes_two)
        return optind + 2 == count || FAIL(error, "`spur %s` takes two runs, %s", command->name, command->operand);
    if (optind == count && command->needs_no_operand)
        return true;
    if (!*help && optind == count)
        return FAIL(error, "`spur %s` needs %s", command->name, command->runs_program ? "a program to run" : "a trace");
    return *help || command->runs_program || optind + 1 == count ||
           FAIL(error, "`spur %s` takes one %s, but %s is a second", command->name,
                command->needs_no_operand ? "folder" : "trace", arguments[optind + 1]);
}

int command_main(const struct command *command, int count, char **arguments) {
    struct invocation invocation = {.command = command};
    struct error error;
    bool help = false;
    int status = STATUS_SUCCESS;
    if (!parse(&invocation, count, arguments, &help, &error)) {
        error_advise(&error, "See `spur %s --help`", command->name);
        status = report(&error);
    } else if (help) {
        write_command_help(command);
    } else {
        status = !command->settle || command->settle(&invocation, &error) ? command->run(&invocation) : report(&error);
    }
    for (int place = 0; place < MAX_OPTIONS; place++)
        free(invocation.values[place]);
    return status;
}

static int find_option(const struct command *command, const struct command_option *option) {
    for (int place = 0; command->options[place]; place++)
        if (command->options[place] == option)
            return place;
    return -1;
}

bool command_has_option(const struct command *command, const struct command_option *option) {
    return find_option(command, option) >= 0;
}

const char *option_value(const struct invocation *invocation, const struct command_option *option) {
    int place = find_option(invocation->command, option);
    return place >= 0 ? invocation->values[place] : NULL;
}

void option_set(struct invocation *invocation, const struct command_option *option, const char *value) {
    char **own = &invocation->values[find_option(invocation->command, option)];
    bool adds = *own && option->argument && strcmp(option->argument, "PATTERNS") == 0;
    char *text = adds ? must_format("%s;%s", *own, value) : must_copy(value);
    free(*own);
    *own = text;
}
