/* Whole files, and walks over folders. */
#include "formats/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/base/must.h"

bool is_no_link(const char *path, struct error *error) {
    return !path_is_link(path) ||
           FAIL(error, "%s is a link, and spur follows none inside a trace. `cp -rL` makes a copy without links", path);
}

static int open_regular(const char *path, int flags, uint64_t *size, struct error *error) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
    if (descriptor < 0) {
        error_set_system(error, "cannot read %s", path);
        if (flags & O_NOFOLLOW && errno == ELOOP)
            is_no_link(path, error);
        return -1;
    }
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        error_set(error, "cannot read %s: it is not a regular file", path);
        close(descriptor);
        return -1;
    }
    *size = (uint64_t)status.st_size;
    return descriptor;
}

int file_open(const char *path, uint64_t *size, struct error *error) {
    return open_regular(path, 0, size, error);
}

int inner_file_open(const char *path, uint64_t *size, struct error *error) {
    return open_regular(path, O_NOFOLLOW, size, error);
}

bool fits_in_memory(const char *path, uint64_t size, struct error *error) {
    return size <= MOST_WHOLE_FILE_BYTES ||
           FAIL(error, "%s has more than 2 GiB, which is spur's limit for a file of its kind", path);
}

static bool read_whole(const char *path, int flags, struct file_content *content, struct error *error) {
    uint64_t size = 0;
    *content = (struct file_content){0};
    int descriptor = open_regular(path, flags, &size, error);
    if (descriptor < 0)
        return false;
    uint8_t *bytes = fits_in_memory(path, size, error) ? must_allocate(size + FILE_PADDING_BYTES, 1) : NULL;
    ssize_t got = bytes ? read_at(descriptor, bytes, size, 0) : -1;
    if (got >= 0) {
        *content = (struct file_content){bytes, (size_t)got};
    } else if (bytes) {
        error_set_system(error, "cannot read %s", path);
        free(bytes);
    }
    close(descriptor);
    return got >= 0;
}

bool file_read(const char *path, struct file_content *content, struct error *error) {
    return read_whole(path, 0, content, error);
}

bool inner_file_read(const char *path, struct file_content *content, struct error *error) {
    return read_whole(path, O_NOFOLLOW, content, error);
}

bool output_open(struct output_file *file, const char *path, struct error *error) {
    *file = (struct output_file){open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666), path, 0};
    return file->descriptor >= 0 || FAIL_SYSTEM(error, "cannot create %s", path);
}

bool output_write(struct output_file *file, const void *bytes, size_t size, struct error *error) {
    if (!write_at(file->descriptor, bytes, size, file->size))
        return FAIL_SYSTEM(error, "cannot write %s", file->path);
    file->size += size;
    return true;
}

/* Some file systems cannot sync; they have then done all they can. */
static bool synced(int descriptor) {
    return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

/* A sync for each of thousands of files takes minutes. One for the whole file system also waits for what other programs
 * have written, so it is only for those beyond a few. */
enum { MOST_SINGLE_SYNCS = 16 };

static size_t closed_count;

bool files_settle(const char *path, struct error *error) {
    if (__atomic_load_n(&closed_count, __ATOMIC_RELAXED) <= MOST_SINGLE_SYNCS)
        return true;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool good = (descriptor >= 0 && syncfs(descriptor) == 0) || FAIL_SYSTEM(error, "cannot write %s", path);
    if (descriptor >= 0)
        close(descriptor);
    return good;
}

bool output_close(struct output_file *file, bool good, struct error *error) {
    if (good && __atomic_add_fetch(&closed_count, 1, __ATOMIC_RELAXED) <= MOST_SINGLE_SYNCS &&
        !synced(file->descriptor))
        good = FAIL_SYSTEM(error, "cannot write %s", file->path);
    if (file->descriptor >= 0 && close(file->descriptor) != 0 && good)
        good = FAIL_SYSTEM(error, "cannot write %s", file->path);
    return good;
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *error) {
    struct output_file file;
    bool good = output_open(&file, path, error) && output_write(&file, bytes, size, error);
    return output_close(&file, good, error);
}

bool file_move(const char *from, const char *to, struct error *error) {
    return rename(from, to) == 0 || FAIL_SYSTEM(error, "cannot move %s to %s", from, to);
}

bool move_between(const char *from_folder, const char *to_folder, const char *name, struct error *error) {
    char *from = must_format("%s/%s", from_folder, name);
    char *to = must_format("%s/%s", to_folder, name);
    bool good = file_move(from, to, error);
    free(from);
    free(to);
    return good;
}

bool file_sync(const char *path, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool good = (descriptor >= 0 && synced(descriptor)) || FAIL_SYSTEM(error, "cannot write %s", path);
    if (descriptor >= 0)
        close(descriptor);
    return good;
}

bool path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool exists_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join_path(path, folder, name) && path_exists(path);
}

static int compare_names(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

bool folder_list(const char *path, struct listing *listing, struct error *error) {
    *listing = (struct listing){0};
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL_SYSTEM(error, "cannot read %s", path);
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            *MUST_ADD(&listing->names) = must_copy(entry->d_name);
    closedir(folder);
    sort_items(listing->names.items, listing->names.count, sizeof(char *), compare_names);
    return true;
}

void listing_free(struct listing *listing) {
    for (size_t i = 0; i < listing->names.count; i++)
        free(listing->names.items[i]);
    free(listing->names.items);
    *listing = (struct listing){0};
}

/* Gives the bytes of a file, or lists a folder. Links are not followed. glibc's fts crashes when it lacks memory. */
static uint64_t look_at(const char *path, struct listing *listing) {
    struct stat status;
    struct error ignored;
    *listing = (struct listing){0};
    if (lstat(path, &status) != 0)
        return 0;
    if (S_ISDIR(status.st_mode))
        folder_list(path, listing, &ignored);
    return S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

uint64_t tree_bytes(const char *path) { /* NOLINT(misc-no-recursion): PATH_MAX bounds it */
    struct listing listing;
    uint64_t bytes = look_at(path, &listing);
    for (size_t i = 0; i < listing.names.count; i++) {
        char *inner = must_format("%s/%s", path, listing.names.items[i]);
        bytes += tree_bytes(inner);
        free(inner);
    }
    listing_free(&listing);
    return bytes;
}

/* NOLINTBEGIN(misc-no-recursion) */
bool tree_remove(const char *path, struct error *error) {
    if (unlink(path) == 0 || errno == ENOENT)
        return true;
    struct listing listing;
    look_at(path, &listing);
    bool good = true;
    for (size_t i = 0; good && i < listing.names.count; i++)
        good = remove_in(path, listing.names.items[i], error);
    listing_free(&listing);
    return good && (remove(path) == 0 || errno == ENOENT || FAIL_SYSTEM(error, "cannot remove %s", path));
}

bool remove_in(const char *folder, const char *name, struct error *error) {
    char *path = must_format("%s/%s", folder, name);
    bool good = tree_remove(path, error);
    free(path);
    return good;
}
/* NOLINTEND(misc-no-recursion) */

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

char *make_private_folder(const char *prefix, struct error *error) {
    const char *parent = temporary_folder();
    char *folder = must_format("%s/%s-XXXXXX", parent, prefix);
    if (mkdtemp(folder))
        return folder;
    error_set_system(error, "cannot create a folder in %s", parent);
    error_advise(error, "Set TMPDIR to one that you may write");
    free(folder);
    return NULL;
}
