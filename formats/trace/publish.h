/* Makes an archive of event files that are written: adds the definitions and the manifest, and the anchor last. */
#pragma once

#include "formats/otf2/writer.h"

struct publication {
    const char *destination; /* it has a SEALING_FOLDER, which is removed */
    const struct definitions *definitions;
    const struct location_link *links;
    char **event_paths; /* by location. The files are moved. NULL stands for one without events */
    bool plain;
};

bool publish_archive(const struct publication *publication, struct error *error);

/* The last step. The anchor, which is in `from`, appears only when the SEALING_FOLDER is gone. Until then the
 * destination has that or an ANCHOR_DRAFT, by which an archive that is not finished can be told from somebody's files.
 */
bool publish_anchor(const char *from, const char *destination, struct error *error);
