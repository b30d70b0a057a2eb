/* What the recorder and the analyzer both know of files' paths. Those that differ only by numbers are a group. */
#pragma once

#include <stddef.h>
#include <string.h>

/* The name of all files that no path is kept for. */
#define OTHER_FILES_NAME "(other files)"

/* After a path, it makes the name of that file and all later ones of its group in one process. */
#define LATER_FILES_SUFFIX " (and later ones)"

/* Of the number at the start, or 0. OpenFOAM's folders are called 0, 0.25 and 1e-05. */
static inline size_t number_length(const char *text) {
    static const char digits[] = "0123456789";
    size_t length = *text >= '0' && *text <= '9' ? strspn(text, digits) : 0;
    if (length > 0 && text[length] == '.' && strspn(text + length + 1, digits) > 0)
        length += 1 + strspn(text + length + 1, digits);
    if (length > 0 && text[length] == 'e' && (text[length + 1] == '-' || text[length + 1] == '+') &&
        strspn(text + length + 2, digits) > 0)
        length += 2 + strspn(text + length + 2, digits);
    return length;
}

/* Writes the path with a zero byte in the place of each number, and gives its size, which is at most the path's. */
static inline size_t file_group_key(const char *path, char *key) {
    size_t size = 0;
    while (*path) {
        size_t length = number_length(path);
        key[size++] = (char)(length > 0 ? '\0' : *path);
        path += length > 0 ? length : 1;
    }
    return size;
}
