/* A process cannot tell whether a signal was sent to it alone or to its whole group. An idle second process in the
 * group can: it gets only the latter. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* -1 if it could not be started; it then sees nothing */
    int socket;
};

/* The signals in question must be blocked. */
struct witness witness_start(void);

/* Whether it got that signal too, since it was last asked. */
bool witness_saw(const struct witness *witness, int number);

void witness_dismiss(const struct witness *witness);
