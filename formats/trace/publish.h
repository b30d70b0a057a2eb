/* Makes an archive of event files that are written: adds the definitions and the manifest, and the anchor last. */
#pragma once

#include "formats/otf2/writer.h"

struct publication {
    const char *destination; /* it has a SEALING_FOLDER, which is removed at the end */
    const struct definitions *definitions;
    const struct location_link *links;
    char **event_paths; /* by location. The files are moved. NULL stands for one without events */
    bool plain;
};

bool publish_archive(const struct publication *publication, struct error *error);
