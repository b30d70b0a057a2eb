/* Says what a file is that is no trace, and what to do with it. */
#pragma once

#include <stdbool.h>

#include "formats/base/error.h"

#define WHAT_TO_GIVE "Give the folder that `spur record` wrote, or the .otf2 file of an OTF2 archive"

/* False, with the error untouched, if it is nothing that spur knows of. */
bool describe_other_file(const char *path, struct error *error);
