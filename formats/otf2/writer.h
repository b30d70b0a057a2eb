/* Writes OTF2 through libotf2, in two independent steps. Event files hold each process's own ids and ticks, so any
 * number of them can be written at once, anywhere. The definitions come last and say how those become global. */
#pragma once

#include "formats/base/files.h"
#include "formats/model/clock_map.h"
#include "formats/model/trace.h"

/* What the definitions need to know of an event file. */
struct event_file_facts {
    uint64_t event_count;
    uint64_t first_ticks, last_ticks;
    uint64_t file_bytes;
    uint64_t damaged;       /* the cursor could not read everything */
    uint64_t context_count; /* all that it names have lower ids */
    uint64_t file_count;    /* likewise */
};

/* Writes all that the cursor gives, or an empty file if it is NULL. A path that ends in ".zst" gets one checksummed
 * zstd frame per chunk. The file nests even where the records do not (see MARKS). See files_settle. */
bool otf2_write_events(const char *path, int level, struct cursor *cursor, struct event_file_facts *facts,
                       struct error *error);

/* How one location's event file relates to the definitions. */
struct location_link {
    struct event_file_facts facts;
    const uint32_t *regions, *counters, *communicators, *groups; /* indexed by the file's own ids */
    const uint32_t *resources[RESOURCE_KIND_COUNT];
    size_t region_count, counter_count, communicator_count, group_count, resource_counts[RESOURCE_KIND_COUNT];
    const uint32_t *contexts;
    size_t context_count;
    uint32_t source; /* of its samples, whose own id for that is 0 */
    const struct clock_map *clock;
};

/* Writes traces.otf2 and traces.def into `folder`, which must not exist. For each location it takes a link, and gives
 * what its traces/ID.def must hold, which the caller frees even if this fails. */
bool otf2_write_definitions(const char *folder, const struct definitions *definitions,
                            const struct location_link *links, struct file_content *local_files, struct error *error);
