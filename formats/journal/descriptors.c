/* Knows the recorder's descriptors by the inodes of their files. */
#include "formats/journal/descriptors.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/io.h"

/* Of the files that were last kept under the first numbers aside. Shells have no threads, and so no more than these. */
static uint64_t kept_identities[32];

static uint64_t *kept_identity(int descriptor) {
    size_t place = (size_t)descriptor - LOWEST_ASIDE_DESCRIPTOR;
    return place < sizeof kept_identities / sizeof *kept_identities ? &kept_identities[place] : NULL;
}

static uint64_t identity_of(const struct stat *status) {
    return (uint64_t)status->st_dev << 40 ^ status->st_ino;
}

bool descriptor_is_kept_file(int descriptor) {
    const uint64_t *identity = kept_identity(descriptor);
    struct stat status;
    return identity && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           identity_of(&status) == __atomic_load_n(identity, __ATOMIC_RELAXED);
}

bool descriptor_keep(struct kept_descriptor *kept, int descriptor) {
    descriptor = descriptor_move_aside(descriptor);
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        close(descriptor);
        return false;
    }
    *kept = (struct kept_descriptor){descriptor, status.st_dev, status.st_ino};
    uint64_t *identity = kept_identity(descriptor);
    if (identity)
        __atomic_store_n(identity, identity_of(&status), __ATOMIC_RELAXED);
    return true;
}

bool descriptor_is_ours(const struct kept_descriptor *kept) {
    struct stat status;
    return fstat(kept->number, &status) == 0 && status.st_dev == kept->device && status.st_ino == kept->inode;
}

bool file_size_is_allowed(uint64_t size_bytes) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes <= limit.rlim_cur;
}
