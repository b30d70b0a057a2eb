/* A file inside a trace that is read piece by piece, perhaps beside thousands of others. It stays open only while
 * descriptors are plentiful, and is otherwise opened for each piece. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"

/* All zeroes is closed. */
struct loose_file {
    bool is_open;
    int descriptor;
    uint64_t bytes; /* when it was last opened */
};

/* Opens it if need be. A lack of descriptors is no fault of the trace, so it is given up on as a lack of memory is. */
bool loose_file_take(struct loose_file *file, const char *path, struct error *error);

/* After each piece. It keeps errno. */
void loose_file_put_back(struct loose_file *file);

void loose_file_close(struct loose_file *file);

/* How many descriptors this process may have, as `ulimit -n` says. */
uint64_t descriptor_limit(void);
