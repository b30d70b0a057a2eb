/* What --help and --version print. */
#pragma once

#include <stdio.h>

#include "tools/cli/command.h"

#define SPUR_PURPOSE "records MPI and threaded programs, and shows where their time went"
#define SPUR_EXAMPLES                                                                                                  \
    "  spur record -o run.spur -- mpirun -np 4 ./app\n"                                                                \
    "  spur summary run.spur\n"                                                                                        \
    "  spur waits run.spur\n"                                                                                          \
    "  spur report run.spur -o run.html"

extern const struct command_option help_option;

/* Its long form with its argument, such as "--jobs N". The caller frees it. */
char *option_form(const struct command_option *option);

void write_help(FILE *out);
void write_command_help(const struct command *command);

/* The first line is "spur VERSION". The features follow. */
void write_version(void);
