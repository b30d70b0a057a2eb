/* Sealing must never get a job killed whose program has succeeded. Slurm does that at the job's time limit. Flux, and
 * Slurm with a WaitTime, do it some time after the first rank has exited. Since sealing can be interrupted at any
 * point, a process that comes near either just exits, and `spur seal` finishes later. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "tools/cli/record/launch.h"

/* For so long after one rank has left, the others may go on. */
enum { PATIENCE_AFTER_LEAVING_S = 15 };

struct deadline {
    const struct launch *launch;
    const char *name;      /* of the folder, as the user knows it */
    bool leaves_at_anchor; /* the other ranks do so, without a marker */
    uint64_t start_ns;     /* when the program ended */

    bool is_watched;
    pthread_t watchdog;
    sem_t dismissal;
};

/* Why this process should exit now, or NULL. */
const char *deadline_is_near(const struct deadline *deadline);

/* Between these two, a thread may end the process with status 0 at any moment. The second may be called alone, and
 * again. */
void deadline_watch(struct deadline *deadline);
void deadline_dismiss(struct deadline *deadline);
