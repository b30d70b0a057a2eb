/* What `spur view` needs of `spur export`: a trace, or the selected part of it, as an OTF2 archive in another folder.
 */
#pragma once

#include "tools/cli/analysis.h"

/* Whether the options choose less than the whole trace. */
bool selects_a_part(const struct reading *reading);

/* Whether the analysis would change its times. It reads a trace of several hosts. */
bool needs_clock_repair(const struct reading *reading);

/* The files of a damaged archive would hang or mislead a viewer, so it is written anew. */
enum condition { CONDITION_WHOLE, CONDITION_CUT, CONDITION_DAMAGED };

/* It reads all records. */
enum condition condition_of(const struct reading *reading);

bool export_archive(struct reading *reading, const char *folder, bool plain, struct error *error);
