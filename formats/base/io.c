/* System calls, repeated until they are done. */
#include "formats/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size) {
        ssize_t step = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (step == 0)
            break;
        if (step > 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

bool write_at(int descriptor, const void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t step = pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (step >= 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

ssize_t read_start(const char *path, char *text, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = descriptor < 0 ? -1 : read_at(descriptor, text, capacity - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    if (descriptor >= 0)
        close(descriptor);
    return size;
}

bool join_path(char *path, const char *folder, const char *name) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

static bool make_folder(const char *path) {
    struct stat status;
    if (mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST || stat(path, &status) != 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool make_folders(const char *path) {
    if (make_folder(path))
        return true;
    char parent[PATH_MAX];
    if (errno != ENOENT || !*path || !join_path(parent, path, ""))
        return false;
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_folder(parent))
            return false;
        *slash = '/';
    }
    return true;
}

int descriptor_move_aside(int descriptor) {
    if (descriptor < 0 || descriptor >= LOWEST_ASIDE_DESCRIPTOR)
        return descriptor;
    int saved_errno = errno;
    int moved = (int)syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC,
                             LOWEST_ASIDE_DESCRIPTOR); /* past the recorder's stand-in */
    if (moved >= 0)
        close(descriptor);
    errno = saved_errno;
    return moved >= 0 ? moved : descriptor;
}

bool path_is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool find_word(int descriptor, uint32_t word, uint64_t *offset) {
    uint8_t block[4096];
    for (ssize_t size; (size = read_at(descriptor, block, sizeof block, *offset)) >= (ssize_t)sizeof word;) {
        const uint8_t *found = memmem(block, (size_t)size, &word, sizeof word);
        *offset += found ? (size_t)(found - block) : (size_t)size - (sizeof word - 1);
        if (found)
            return true;
    }
    return false;
}
