/* The one file that a command writes. It appears whole or not at all, so a failure leaves an older one as it was. */
#pragma once

#include <stdio.h>

#include "formats/base/error.h"

struct result_file {
    FILE *out;
    const char *path;
    char *target, *temporary; /* NULL for what is written in place: stdout, a pipe or a device */
};

/* Call this before the work, so that a bad path is known at once. "-" is stdout. It refuses the files of traces, and
 * without `force` any other that is no earlier result of spur's. Only an export replaces what merely looks like folded
 * stacks.
 */
bool result_file_check(const char *path, bool force, bool is_export, struct error *error);

bool result_file_open(struct result_file *file, const char *path, struct error *error);
bool result_file_close(struct result_file *file, struct error *error);

/* In place of closing one that has a `temporary`. */
void result_file_discard(struct result_file *file);

/* Says that it is written, how large it is, and then that text. */
void result_file_announce(const char *path, const char *advice);
