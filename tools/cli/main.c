/* The `spur` program: picks the command. */
#include <stdio.h>
#include <string.h>

#include "analyzer/exchange/team.h"
#include "formats/base/vector.h"
#include "formats/model/version.h"
#include "tools/cli/command.h"
#include "tools/cli/follower.h"
#include "tools/cli/screen.h"
#include "tools/cli/workers.h"

static const struct command *const commands[] = {&record_command, &summary_command, &tree_command,  &waits_command,
                                                 &report_command, &samples_command, &steps_command, &watch_command,
                                                 &diff_command,   &info_command,    &check_command, &dump_command,
                                                 &seal_command,   &export_command,  &view_command};

static void write_help(FILE *out) {
    fputs("Usage: spur COMMAND [OPTION...] ...\n\n"
          "spur records MPI and threaded programs, and shows where their time went.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->purpose);
    fputs("\nExamples:\n"
          "  spur record -o run.spur -- mpirun -np 4 ./app\n"
          "  spur summary run.spur\n"
          "  spur waits run.spur\n"
          "  spur report run.spur -o run.html\n\n"
          "`spur COMMAND --help` explains a command. `spur --version` gives the version.\n",
          out);
}

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    say("there is no command \"%s\". See `spur --help`", name);
    return NULL;
}

static int run_command(const struct command *command, int count, char **arguments) {
    if (command->uses_team && !workers_join(count, arguments))
        return STATUS_FAILURE;
    if (team_place() == LEADER)
        return command_main(command, count, arguments);
    follow_orders();
    return STATUS_SUCCESS;
}

static int dispatch(int count, char **arguments) {
    if (count < 2) {
        write_help(stderr);
        return STATUS_FAILURE;
    }
    const char *first = arguments[1];
    bool help = strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0;
    if (strcmp(first, "--version") == 0) {
        puts("spur " SPUR_VERSION);
    } else if (help && count == 2) {
        write_help(stdout);
    } else {
        const struct command *command = find_command(arguments[1 + help]);
        if (!command)
            return STATUS_FAILURE;
        return help ? command_main(command, 2, (char *[]){arguments[2], "--help", NULL})
                    : run_command(command, count - 1, arguments + 1);
    }
    return STATUS_SUCCESS;
}

int main(int count, char **arguments) {
    screen_choose_look();
    int status = dispatch(count, arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        struct error error;
        error_set_system(&error, "cannot write the output");
        status = report(&error);
    }
    workers_leave();
    return status;
}
