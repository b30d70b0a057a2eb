/* Runs numbered tasks on a few threads. */
#pragma once

#include <stddef.h>

#include "formats/base/error.h"

typedef bool task_function(void *shared, size_t task, struct error *error);

struct work {
    size_t task_count;
    void *shared;
    task_function *run;     /* on any thread, beside other tasks */
    task_function *collect; /* optional: after a task's `run`, one at a time and in the order of the tasks */
    const char *doing;      /* for whoever listens to progress */
};

/* The cores that this process may use. */
unsigned available_cores(void);

/* Returns when all tasks are done, or with the error of the lowest task that failed. The tasks are part of the caller's
 * attempt (must.h). */
bool workers_run(const struct work *work, unsigned jobs, struct error *error);
