/* The `spur` program: picks the command. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/spelling.h"
#include "tools/cli/command.h"
#include "tools/cli/preload.h"
#include "tools/cli/screen.h"
#include "tools/cli/workers.h"

static const struct command *find_command(const char *name) {
    struct guess guess = {.typed = name, .length = strlen(name)};
    for (const struct command *const *at = commands; *at; at++) {
        if (strcmp((*at)->name, name) == 0)
            return *at;
        guess_consider(&guess, (*at)->name, 0);
    }
    guess_consider(&guess, "--version", 2);
    guess_consider(&guess, "--help", 2);
    if (guess.best)
        say("there is no command \"%s\". Did you mean `spur %s`?", name, guess.best);
    else
        say("there is no command \"%s\". See `spur --help`", name);
    return NULL;
}

/* Cursors' buffers come and go for each thread of a trace. Giving their pages back each time, only to fault them in
 * again, took a tenth of an analysis of many ranks. In sealing, libotf2 does the same with 4 MiB for each thread's
 * definitions. To keep buffers of that size would add up to a tenth to the memory of an analysis. */
static void keep_freed_buffers(const struct command *command) {
    mallopt(M_MMAP_THRESHOLD, command->seals ? 5 << 20 : 1 << 20);
    mallopt(M_TRIM_THRESHOLD, command->seals ? 16 << 20 : 4 << 20);
}

static int run_command(const struct command *command, int count, char **arguments) {
    keep_freed_buffers(command);
    /* A write then fails with a message. `record` leaves the signal to its program. */
    if (!command->runs_program)
        (void)signal(SIGXFSZ, SIG_IGN);
    if (command->uses_workers && !workers_join(count, arguments))
        return STATUS_FAILURE;
    return workers_serve() ? STATUS_SUCCESS : command_main(command, count, arguments);
}

static int dispatch(int count, char **arguments) {
    if (count < 2) {
        write_help(stderr);
        return STATUS_FAILURE;
    }
    const char *first = arguments[1];
    bool help = strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0;
    if (strcmp(first, "--version") == 0) {
        write_version();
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
    /* Only a fresh start gets rid of a recorder that is preloaded. */
    char *program = leave_site_recording() ? realpath("/proc/self/exe", NULL) : NULL;
    if (program)
        execv(program, arguments);
    free(program);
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
