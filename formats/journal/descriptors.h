/* The manners of a guest with files. It never raises SIGXFSZ, and never writes to a descriptor that the program has
 * closed and used again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct kept_descriptor {
    int number;
    dev_t device;
    ino_t inode;
};

/* Takes the descriptor over, and moves it aside. On failure it closes it. */
bool descriptor_keep(struct kept_descriptor *kept, int descriptor);
bool descriptor_is_ours(const struct kept_descriptor *kept);

/* Whether it is one of the first that were kept, and a regular file. Any thread may ask. */
bool descriptor_is_kept_file(int descriptor);

/* Whether a file may grow to that size without SIGXFSZ. */
bool file_size_is_allowed(uint64_t size_bytes);
