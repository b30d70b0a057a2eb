/* An archive whose anchor alone has been renamed. */
#pragma once

#include "formats/otf2/archive.h"

/* The name of the archive's other files: the anchor's own, or else that of the folder's only NAME.def that has a folder
 * NAME and no anchor. The caller frees it. */
char *archive_find_name(const char *folder, const char *anchor_name);

/* archive_read_definitions, by way of links in a private folder, since libotf2 goes by the anchor's name. */
bool archive_read_through_links(struct archive *archive, struct error *error);
