/* The commands' tables in the languages of other programs. */
#pragma once

#include "tools/cli/command.h"

/* The page of spur itself, if `command` is NULL. */
void write_manual_page(FILE *out, const struct command *command);

void write_bash_completion(FILE *out);
void write_zsh_completion(FILE *out);
