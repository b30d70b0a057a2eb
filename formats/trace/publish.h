/* Turns event files that wait in DESTINATION/.spur-sealing into an archive. The anchor comes last, so there is none
 * until all else is durable. */
#pragma once

#include "formats/otf2/writer.h"
#include "formats/trace/plan.h"

struct publication {
    const struct definitions *definitions;
    const struct location_link *links;
    struct placing *placings; /* by location: with their event files and helpers. It fills in the rest */
    struct plan plan;         /* without placings */

    /* These are results. */
    uint64_t archive_bytes;
    bool was_helped;
};

bool publish_archive(struct publication *publication, struct error *error);

/* The last step alone: removes the SEALING_FOLDER, and moves the anchor from a folder in that into its place.
 * The anchor appears only when the SEALING_FOLDER is gone. Until then the destination has that or an ANCHOR_DRAFT, by
 * which an unfinished archive is told from somebody's files. */
bool publish_anchor(const char *from, const char *destination, struct error *error);
