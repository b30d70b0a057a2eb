/* Reads one thread of a journal as records. In a journal that is followed, it stops before what the program may still
 * change in place. */
#pragma once

#include "formats/journal/process.h"
#include "formats/model/clock_map.h"
#include "formats/model/trace.h"

/* LOST_NAME has the id that a process does not use, and the same index in the trace. */
enum { LOST_REGION = 0 };

/* How a process's own ids and ticks become the whole trace's. */
struct journal_translation {
    uint32_t *regions, *counters, *communicators, *groups, *resources[RESOURCE_KIND_COUNT];
    uint32_t *contexts, *sources; /* by node, and by thread */
    struct clock_map clock;
};

/* Without a translation, records keep the process's own ids and ticks: that is what sealing writes. A sample's source
 * is then 0. */
struct cursor *journal_cursor_open(const struct journal_process *process, uint32_t thread,
                                   const struct journal_translation *translation);
