/* An archive whose anchor was renamed, while its other files kept their name. */
#pragma once

/* The name of the archive's other files. The caller frees it. */
char *archive_find_name(const char *folder, const char *anchor_name);
