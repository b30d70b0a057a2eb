/* A process cannot tell whether a signal was sent to it alone or to its whole group. An idle second process in the
 * group can: it gets only the latter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* -1 if it could not be started; it then sees nothing */
    int pipe;
    uint64_t seen; /* a bit per signal, from 1, that it has not been asked about */
};

/* The signals in question must be blocked. */
void witness_start(struct witness *witness);

/* Whether it got that signal too, since it was last asked. */
bool witness_saw(struct witness *witness, int number);

void witness_dismiss(const struct witness *witness);
