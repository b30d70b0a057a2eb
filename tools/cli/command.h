/* What a command is made of. Parsing, --help, the manual pages and completion all come from these tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "formats/base/error.h"
#include "formats/base/vector.h"

enum { STATUS_SUCCESS = 0, STATUS_FOUND = 1, STATUS_FAILURE = 2 };

struct command_option {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* its name in the help, in brackets if it is optional; NULL for a flag */
    const char *help;
};

static inline bool option_is_optional(const struct command_option *option) {
    return option->argument && option->argument[0] == '[';
}

enum { MAX_OPTIONS = 32 };

struct invocation {
    const struct command *command;
    char *values[MAX_OPTIONS]; /* by the option's place in the command's list: "" for a flag, NULL if absent */
    char **operands;           /* ends with NULL */
    VECTOR(struct given_option {
        const struct command_option *option;
        char *value;
    }) given; /* all in their order, for options that may be repeated */
};

struct reading;

struct command {
    const char *name;
    const char *purpose; /* one line */
    const char *operand; /* the names of its operands */
    bool runs_program;   /* options then end at the first operand */
    bool takes_two;      /* operands */
    bool takes_more;     /* with that: two or more */
    bool needs_no_operand;
    bool uses_workers; /* under a launcher */
    bool seals;        /* so the allocator keeps larger buffers */
    const char *description;
    const char *examples;
    const struct command_option *options[MAX_OPTIONS + 1]; /* ends with NULL */
    /* Optional: the option that a value is really for. */
    const struct command_option *(*divert)(const struct command_option *option, const char *value);
    bool (*prepare)(struct invocation *invocation, struct error *error); /* optional: checks and completes options */
    int (*run)(const struct invocation *invocation);                     /* gives the exit status */
    bool (*show)(struct reading *reading, struct error *error);          /* where `run` is read_trace */
};

extern const struct command record_command, explain_command, predict_command, summary_command, tree_command,
    waits_command, io_command, placement_command, steps_command, watch_command, diff_command, scaling_command,
    samples_command, info_command, dump_command, seal_command, export_command, view_command, report_command,
    check_command, doctor_command;

/* In the order of the help. It ends with NULL. */
extern const struct command *const commands[];

/* Options that several commands have. */
extern const struct command_option help_option, jobs_option, plain_option, force_option, keep_journal_option;

/* `arguments` start with the command's name. Gives the exit status. */
int command_main(const struct command *command, int count, char **arguments);

bool command_has_option(const struct command *command, const struct command_option *option);

/* NULL if it was not given. */
const char *option_value(const struct invocation *invocation, const struct command_option *option);

/* Copies the value. It replaces an earlier one, but patterns are added to those before. */
void option_set(struct invocation *invocation, const struct command_option *option, const char *value);

/* These leave `*value` alone if the option was not given. */
bool option_number(const struct invocation *invocation, const struct command_option *option, uint32_t smallest,
                   uint32_t largest, uint32_t *value, struct error *error);
bool option_size(const struct invocation *invocation, const struct command_option *option, size_t *value,
                 struct error *error);
bool option_seconds(const struct invocation *invocation, const struct command_option *option, double *seconds,
                    struct error *error);
bool option_percent(const struct invocation *invocation, const struct command_option *option, double largest,
                    double *percent, struct error *error);

/* For an option whose argument is named like "text|json|csv". Gives the place of the one that was chosen. */
bool option_choice(const struct invocation *invocation, const struct command_option *option, int *value,
                   struct error *error);

/* All cores, or one for each MPI worker, unless --jobs says otherwise. */
bool option_jobs(const struct invocation *invocation, unsigned *jobs, struct error *error);

/* Warns, if the option was given, that it changes nothing. It is not refused, since scripts give it to all commands. */
void warn_if_given(const struct invocation *invocation, const struct command_option *option, const char *reason);

/* One line on stderr, made harmless and written at once, since several ranks may be writing. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Prints the error, and gives STATUS_FAILURE. */
int report(const struct error *error);

#define SPUR_PURPOSE "records MPI and threaded programs, and shows where their time went"
#define SPUR_EXAMPLES                                                                                                  \
    "  spur record -o run.spur -- mpirun -np 4 ./app\n"                                                                \
    "  spur explain run.spur\n"                                                                                        \
    "  spur summary run.spur\n"                                                                                        \
    "  spur waits run.spur\n"                                                                                          \
    "  spur report run.spur -o run.html"

/* Its long form with its argument, such as "--jobs N". The caller frees it. */
char *option_form(const struct command_option *option);

void write_help(FILE *out);

/* The first line is "spur VERSION". The features follow. */
void write_version(void);
