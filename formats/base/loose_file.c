/* The kernel hands out the lowest free descriptor, so a high one tells that few are left. */
#include "formats/base/loose_file.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/must.h"

uint64_t descriptor_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

bool loose_file_take(struct loose_file *file, const char *path, struct error *error) {
    if (file->is_open)
        return true;
    errno = 0;
    file->descriptor = inner_file_open(path, &file->bytes, error);
    file->is_open = file->descriptor >= 0;
    if (!file->is_open && (errno == EMFILE || errno == ENFILE))
        out_of_descriptors();
    return file->is_open;
}

void loose_file_put_back(struct loose_file *file) {
    int cause = errno;
    if (file->is_open && (uint64_t)file->descriptor >= descriptor_limit() / 4)
        loose_file_close(file);
    errno = cause;
}

void loose_file_close(struct loose_file *file) {
    if (file->is_open)
        close(file->descriptor);
    file->is_open = false;
}
