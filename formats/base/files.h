/* Files and folders for the `spur` program. Every error names its file. */
#pragma once

#include <stdint.h>

#include "formats/base/error.h"
#include "formats/base/vector.h"

struct file_content {
    uint8_t *bytes; /* the caller frees it; FILE_PADDING_BYTES of zeroes follow the content */
    size_t size;
};

enum { FILE_PADDING_BYTES = 128 };

#define MOST_WHOLE_FILE_BYTES ((uint64_t)2 << 30)

/* A descriptor for reading a regular file, or -1. A pipe or a device in its place is an error, not a wait. */
int file_open(const char *path, uint64_t *size, struct error *error);

/* It refuses a file of more than MOST_WHOLE_FILE_BYTES. */
bool file_read(const char *path, struct file_content *content, struct error *error);

/* The same, for what lies inside a trace. A link there could lead anywhere, so it is an error. */
int inner_file_open(const char *path, uint64_t *size, struct error *error);
bool inner_file_read(const char *path, struct file_content *content, struct error *error);
bool is_no_link(const char *path, struct error *error);

bool fits_in_memory(const char *path, uint64_t size, struct error *error);

/* A file that is being written from start to end. */
struct output_file {
    int descriptor;
    const char *path; /* borrowed */
    uint64_t size;
};

bool output_open(struct output_file *file, const char *path, struct error *error);
bool output_write(struct output_file *file, const void *bytes, size_t size, struct error *error);

/* Closes the file. Unless `good`, it returns false and leaves `error` alone. */
bool output_close(struct output_file *file, bool good, struct error *error);

/* Makes sure that all files which were closed so, on the file system of that path, are durable. */
bool files_settle(const char *path, struct error *error);

bool file_write(const char *path, const void *bytes, size_t size, struct error *error);
bool file_move(const char *from, const char *to, struct error *error);
bool move_between(const char *from_folder, const char *to_folder, const char *name, struct error *error);

/* Makes a file's content, or a folder's entries, durable. */
bool file_sync(const char *path, struct error *error);

bool path_exists(const char *path);
bool exists_in(const char *folder, const char *name);

struct listing {
    VECTOR(char *) names; /* sorted, without "." and ".." */
};

bool folder_list(const char *path, struct listing *listing, struct error *error);
void listing_free(struct listing *listing);

/* The size of a file, or of all files below a folder; 0 for what cannot be read. Links are not followed. */
uint64_t tree_bytes(const char *path);

/* TMPDIR, or /tmp. */
const char *temporary_folder(void);

/* A new folder in TMPDIR that only the user can enter. The caller frees its path. NULL on failure. */
char *make_private_folder(const char *prefix, struct error *error);

/* Removes a file, or a folder and all below it. Links are not followed; a path that is absent is no error. */
bool tree_remove(const char *path, struct error *error);
bool remove_in(const char *folder, const char *name, struct error *error);
