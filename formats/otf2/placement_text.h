/* A process's placement as the texts of its main thread's properties. docs/formats.md has their words. */
#pragma once

#include "formats/model/placement.h"

/* The caller frees these. */
char *placement_text(const struct process_placement *placement);
char *schedule_text(const struct schedule *schedule);

/* What a text lacks is 0 or empty, and words that are not known are passed over. */
struct process_placement *placement_of_text(const char *text);

/* Of a rank with so many locations. One without two readings is left out. */
void placement_add_schedule(struct process_placement *placement, const char *text, uint32_t location_count);
