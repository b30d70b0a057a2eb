/* The .def file of each location, in memory, so that whoever is nearest can store it. */
#pragma once

#include "formats/otf2/writer.h"

/* `programs` has each rank's as the id of a string, and `files` room for each location's. Failures go to otf2_note. */
void otf2_make_local_definitions(const struct definitions *definitions, const struct location_link *links,
                                 const uint32_t *programs, uint64_t chunk_bytes, struct file_content *files);
