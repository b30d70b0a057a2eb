/* Gives functions of one name but different origins (formats/symbols/origins.h) names that differ. All that reads a
 * trace knows a function by its name alone. */
#pragma once

#include <stddef.h>

#include "formats/symbols/origins.h"

struct namesake {
    const char *name, *origin;
    distinction least; /* from the namesakes in its program or library, which need not be in the list */
};

/* Gives a name for each, such as "solve (lu.c)" for a static function that is not alone in being "solve". The caller
 * frees each, and the list. */
char **tell_namesakes_apart(const struct namesake *functions, size_t count);
