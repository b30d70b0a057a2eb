/* The paths that are no part of a job's I/O. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool path_starts_with(const char *path, const char *start) {
    return strncmp(path, start, strlen(start)) == 0;
}

/* The kernel's views, devices, and the system's settings, which the C library and allocators read. */
static inline bool path_is_of_system(const char *path) {
    return path_starts_with(path, "/proc/") || path_starts_with(path, "/sys/") || path_starts_with(path, "/etc/") ||
           (path_starts_with(path, "/dev/") && !path_starts_with(path, "/dev/shm/")) ||
           path_starts_with(path, "/memfd:");
}
