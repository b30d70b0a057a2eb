/* The paths that are no part of a job's I/O. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "formats/base/text.h"

/* The kernel's views, devices, and the system's settings, which the C library and allocators read. Python searches
 * the folder that spur puts on its path. */
static inline bool path_is_of_system(const char *path) {
    return starts_with(path, "/proc/") || starts_with(path, "/sys/") || starts_with(path, "/etc/") ||
           (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/")) || starts_with(path, "/memfd:") ||
           strstr(path, "/spur/python-fallback") || strstr(path, "/lib/spur/python");
}
