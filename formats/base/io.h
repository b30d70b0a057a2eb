/* Whole reads and writes at an offset. They allocate nothing, and leave the cause of a failure in errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The number of bytes read, less than `size` only at the end of the file; -1 on failure. */
ssize_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset);

static inline bool read_exactly(int descriptor, void *bytes, size_t size, uint64_t offset) {
    return read_at(descriptor, bytes, size, offset) == (ssize_t)size;
}

bool write_at(int descriptor, const void *bytes, size_t size, uint64_t offset);

/* Reads the start of a file into `text`, ends it with a zero byte and gives its length; -1 on failure. */
ssize_t read_start(const char *path, char *text, size_t capacity);

/* Writes `folder/name` into a buffer of PATH_MAX bytes. */
bool join_path(char *path, const char *folder, const char *name);

/* Makes the folder and its parents. One that exists is no failure. */
bool make_folders(const char *path);

/* Programs and shells seldom name a descriptor from here on outright. */
enum { LOWEST_ASIDE_DESCRIPTOR = 100 };

/* Gives it such a number, if it can. It passes -1 on, and keeps errno. */
int descriptor_move_aside(int descriptor);

bool path_is_link(const char *path);

/* Moves `*offset` on to where the four bytes of `word` next stand in the file. False if they do not. */
bool find_word(int descriptor, uint32_t word, uint64_t *offset);
