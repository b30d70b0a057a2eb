/* The program's constants. A library that is linked in statically can be told by its texts, even where the program is
 * stripped. */
#pragma once

#include "recorder/loading/dynamic.h"

struct constants {
    const char *bytes;
    size_t size;
};

/* Empty if the program is too small to hold MPI or the like, or has no section headers. */
struct constants constants_of_program(const struct dynamic *program);

/* False for NULL. */
bool constants_hold(const struct constants *constants, const char *text);
