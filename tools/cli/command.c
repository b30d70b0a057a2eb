/* The command line: the list of commands, their help, and the parsing of options and their values. */
#include "tools/cli/command.h"

#include <getopt.h>
#include <otf2/OTF2_GeneralDefinitions.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "analyzer/output/text.h"
#include "formats/base/must.h"
#include "formats/base/spelling.h"
#include "formats/base/workers.h"
#include "formats/journal/layout.h"
#include "formats/journal/variables.h"
#include "formats/model/version.h"
#include "formats/otf2/manifest.h"
#include "tools/cli/preload.h"
#include "tools/cli/workers.h"

enum { FIRST_OPTION_CODE = 256, MAX_JOBS = 4096 };

const struct command *const commands[] = {
    &record_command,  &explain_command,
    &predict_command, &summary_command,
    &tree_command,    &waits_command,
    &io_command,      &placement_command,
    &report_command,  &samples_command,
    &steps_command,   &watch_command,
    &diff_command,    &scaling_command,
    &info_command,    &check_command,
    &dump_command,    &seal_command,
    &export_command,  &view_command,
    &doctor_command,  NULL,
};

const struct command_option help_option = {"help", 'h', NULL, "show this help"};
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

char *option_form(const struct command_option *option) {
    return must_format("--%s%s%s", option->name, option->argument && !option_is_optional(option) ? " " : "",
                       option->argument ? option->argument : "");
}

void write_help(FILE *out) {
    fputs("Usage: spur COMMAND [OPTION...] ...\n\nspur " SPUR_PURPOSE ".\n\nCommands:\n", out);
    for (const struct command *const *at = commands; *at; at++)
        fprintf(out, "  %-11s%s\n", (*at)->name, (*at)->purpose);
    fputs("\nExamples:\n" SPUR_EXAMPLES "\n\n"
          "`spur COMMAND --help` explains a command. `spur --version` gives the version and the features.\n",
          out);
}

static void write_option(const struct command_option *option) {
    enum { FORM_COLUMNS = 24 };
    char letter[] = {'-', option->letter, ',', '\0'};
    char *form = option_form(option);
    printf("  %3s %-*s", option->letter ? letter : "", FORM_COLUMNS, form);
    if (strlen(form) >= FORM_COLUMNS)
        printf("\n      %*s", FORM_COLUMNS, "");
    puts(option->help);
    free(form);
}

static void write_command_help(const struct command *command) {
    printf("Usage: spur %s [OPTION...] %s\n\n%s\n\nOptions:\n", command->name, command->operand, command->description);
    for (const struct command_option *const *at = command->options; *at; at++)
        write_option(*at);
    write_option(&help_option);
    printf("\nExamples:\n%s\n", command->examples);
}

/* Each feature is a library of the installation, so this tells what can really be used. */
void write_version(void) {
    static const struct {
        const char *name, *library;
    } features[] = {{"recording", "libspur.so.0"},
                    {"recording Open MPI", "libspur-mpi-openmpi.so"},
                    {"recording MPICH", "libspur-mpi-mpich.so"},
                    {"PETSc, OpenFOAM and functions", "libspur-mpi.so.0"},
                    {"sampling", "libspur-mpi.so.0"},
                    {"PAPI counters", "libspur-papi.so"},
                    {"analysis over Open MPI", "libspur-workers-openmpi.so"},
                    {"analysis over MPICH", "libspur-workers-mpich.so"}};
    puts("spur " SPUR_VERSION);
    for (size_t i = 0; i < LENGTH(features); i++)
        printf("  %-31s%s\n", features[i].name, library_is_installed(features[i].library) ? "yes" : "no");
    printf("  %-31sjournal %d, archive %d\n", "formats", JOURNAL_VERSION, ARCHIVE_VERSION);
    printf("  %-31sOTF2 " OTF2_VERSION ", zstd %s\n", "libraries", ZSTD_versionString());
}

static int place_of(const struct command *command, int code) {
    for (int place = 0; command->options[place]; place++)
        if (code == FIRST_OPTION_CODE + place || (code && code == command->options[place]->letter))
            return place;
    return -1;
}

/* The word's place in an argument that is named like "text|json|csv", or -1. */
static int find_choice(const struct command_option *option, const char *word) {
    const char *choice = option->argument && strchr(option->argument, '|') ? option->argument : "";
    for (int place = 0; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(word) && strncasecmp(choice, word, length) == 0)
            return place;
        choice += length + (choice[length] == '|');
    }
    return -1;
}

/* getopt takes the start of a name for the whole, unless several begin so. */
static bool refuse_option(const struct command *command, const char *argument, struct error *error) {
    const char *typed = argument + strspn(argument, "-");
    struct guess guess = {.typed = typed, .length = strcspn(typed, "=")};
    const char *begun[2] = {NULL, NULL};
    const struct command_option *chooser = NULL;
    guess_consider(&guess, "help", 0);
    for (const struct command_option *const *at = command->options; *at; at++) {
        guess_consider(&guess, (*at)->name, 0);
        if (!chooser && find_choice(*at, typed) >= 0)
            chooser = *at;
        if (strncmp((*at)->name, typed, guess.length) == 0)
            begun[begun[0] != NULL] = (*at)->name;
    }
    if (guess.best && guess.slips == 0 && typed[guess.length] && strncmp(guess.best, typed, guess.length) == 0)
        return FAIL(error, "--%s takes no value", guess.best);
    error_set(error, "`spur %s` has no option %s", command->name, argument);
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
        return optind + 2 == count || (command->takes_more && optind + 2 < count) ||
               FAIL(error, "`spur %s` takes two runs%s%s", command->name, command->takes_more ? " or more" : ", ",
                    command->takes_more ? "" : command->operand);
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
        status =
            !command->prepare || command->prepare(&invocation, &error) ? command->run(&invocation) : report(&error);
    }
    for (int place = 0; place < MAX_OPTIONS; place++)
        free(invocation.values[place]);
    for (size_t i = 0; i < invocation.given.count; i++)
        free(invocation.given.items[i].value);
    free(invocation.given.items);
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
    *MUST_ADD(&invocation->given) = (struct given_option){option, must_copy(value)};
}

bool option_number(const struct invocation *invocation, const struct command_option *option, uint32_t smallest,
                   uint32_t largest, uint32_t *value, struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < smallest || number > largest)
        return FAIL(error, "--%s takes a whole number from %u to %u, not \"%s\"", option->name, smallest, largest,
                    text);
    *value = (uint32_t)number;
    return true;
}

bool option_size(const struct invocation *invocation, const struct command_option *option, size_t *value,
                 struct error *error) {
    const char *text = option_value(invocation, option);
    uint64_t bytes = *value;
    if (text && !size_parse(text, &bytes))
        return FAIL(error, "--%s takes a size such as 512M or 2G, not \"%s\"", option->name, text);
    *value = (size_t)bytes;
    return true;
}

bool option_seconds(const struct invocation *invocation, const struct command_option *option, double *seconds,
                    struct error *error) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"min", 60}, {"h", 3600}};
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    double number = strtod(text, &end);
    for (size_t i = 0; end != text && number >= 0 && number < 1e18 && i < LENGTH(units); i++) {
        if (strcmp(end + strspn(end, " "), units[i].name) == 0) {
            *seconds = number * units[i].seconds;
            return true;
        }
    }
    return FAIL(error, "--%s takes a time such as 2.5, 40ms or 3min, not \"%s\"", option->name, text);
}

bool option_percent(const struct invocation *invocation, const struct command_option *option, double largest,
                    double *percent, struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    char *end = NULL;
    *percent = strtod(text, &end);
    return (end != text && *percent >= 0 && *percent <= largest && (!*end || strcmp(end, "%") == 0)) ||
           FAIL(error, "--%s takes a number from 0 to %g, not \"%s\"", option->name, largest, text);
}

bool option_choice(const struct invocation *invocation, const struct command_option *option, int *value,
                   struct error *error) {
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    *value = find_choice(option, text);
    return *value >= 0 || FAIL(error, "--%s takes %s, not \"%s\"", option->name, option->argument, text);
}

bool option_jobs(const struct invocation *invocation, unsigned *jobs, struct error *error) {
    *jobs = workers_count() > 1 ? 1 : available_cores();
    return option_number(invocation, &jobs_option, 1, MAX_JOBS, jobs, error);
}

void warn_if_given(const struct invocation *invocation, const struct command_option *option, const char *reason) {
    if (option_value(invocation, option))
        say("warning: --%s changes nothing here, since %s", option->name, reason);
}
