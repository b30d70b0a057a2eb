/* Tells one build of a program or library from another, so that addresses never get the names of the wrong one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct identity {
    char text[132];
};

/* Its build id in hexadecimal. */
struct identity identity_of_build(const uint8_t *build_id, size_t size);

/* For a file that has no build id: its size and its time. Empty if it cannot be read. */
struct identity identity_of_file(const char *path);
