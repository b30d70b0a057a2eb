/* Runs the user's program so that it behaves as if it had been started directly. */
#pragma once

#include <sys/types.h>

#include "formats/base/error.h"

struct child {
    pid_t pid;
    int wait_status;
    /* Optional, and set before: runs in the child, and ends it with status 2 if it gives false. */
    bool (*prepare)(void *data);
    /* Optional too: runs in spur, once the program has started. */
    void (*started)(void *data);
    void *data;
};

/* A file that may be executed under that name, for the caller to free; or NULL. Without a slash it is the first in PATH
 * that `is_wanted` takes, which is optional. */
char *find_program(const char *program, bool (*is_wanted)(const char *path));
bool program_exists(const char *program);

/* Foresees the usual failures of child_run, and gives the same error and status. */
bool child_may_run(char **arguments, struct child *child, struct error *error);

/* Runs the program to its end, with spur's own stdin, stdout and stderr, and passes on the signals that are sent to
 * spur meanwhile. False if it could not be started; the status is then a shell's for that. */
bool child_run(char **arguments, struct child *child, struct error *error);

/* Gives the program's exit status, or dies of the signal that it died of. */
int child_pass_on_ending(const struct child *child);
