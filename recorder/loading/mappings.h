/* What the kernel has mapped at an address. Nothing here calls the program's malloc, and all of it needs a few KiB of
 * stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uintptr_t begin, end;
};

/* False if there is none, or /proc does not say. */
bool mapping_around(uintptr_t address, struct mapping *mapping);

/* Where the calling thread's stack lies. Both are 0 if it is not known. */
void find_own_stack(uintptr_t *begin, uintptr_t *end);
