/* Stands in front of the calls that read, write and sync files. Their contents are never looked at,
 * and nor are the parts of a vector, since only the kernel can tell whether those are readable. */
#include <sys/mman.h>
#include <sys/uio.h>

#include "recorder/sources/io/flood.h"

/* The body of a stand-in. A fortified function has the name of the plain one in its records. */
#define TRANSFER(name, does, descriptor, bytes, original)                                                              \
    IO_CALL(call);                                                                                                     \
    transfer_begin(&call, IO_SITE(name, does), descriptor, bytes);                                                     \
    ssize_t result = original;                                                                                         \
    transfer_end(&call, result);                                                                                       \
    return result

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's names */
STAND_IN(ssize_t, read, int file, void *bytes, size_t size) {
    TRANSFER(read, READ, file, size, NEXT(read)(file, bytes, size));
}

STAND_IN(ssize_t, __read_chk, int file, void *bytes, size_t size, size_t room) {
    TRANSFER(read, READ, file, size, NEXT(__read_chk)(file, bytes, size, room));
}

STAND_IN(ssize_t, pread, int file, void *bytes, size_t size, off_t at) {
    TRANSFER(pread, READ, file, size, NEXT(pread)(file, bytes, size, at));
}

STAND_IN(ssize_t, __pread_chk, int file, void *bytes, size_t size, off_t at, size_t room) {
    TRANSFER(pread, READ, file, size, NEXT(__pread_chk)(file, bytes, size, at, room));
}

STAND_IN(ssize_t, readv, int file, const struct iovec *parts, int count) {
    TRANSFER(readv, READ, file, UNKNOWN_BYTES, NEXT(readv)(file, parts, count));
}

STAND_IN(ssize_t, preadv, int file, const struct iovec *parts, int count, off_t at) {
    TRANSFER(preadv, READ, file, UNKNOWN_BYTES, NEXT(preadv)(file, parts, count, at));
}

STAND_IN(ssize_t, preadv2, int file, const struct iovec *parts, int count, off_t at, int flags) {
    TRANSFER(preadv, READ, file, UNKNOWN_BYTES, NEXT(preadv2)(file, parts, count, at, flags));
}

STAND_IN(ssize_t, write, int file, const void *bytes, size_t size) {
    TRANSFER(write, WRITE, file, size, NEXT(write)(file, bytes, size));
}

STAND_IN(ssize_t, pwrite, int file, const void *bytes, size_t size, off_t at) {
    TRANSFER(pwrite, WRITE, file, size, NEXT(pwrite)(file, bytes, size, at));
}

STAND_IN(ssize_t, writev, int file, const struct iovec *parts, int count) {
    TRANSFER(writev, WRITE, file, UNKNOWN_BYTES, NEXT(writev)(file, parts, count));
}

STAND_IN(ssize_t, pwritev, int file, const struct iovec *parts, int count, off_t at) {
    TRANSFER(pwritev, WRITE, file, UNKNOWN_BYTES, NEXT(pwritev)(file, parts, count, at));
}

STAND_IN(ssize_t, pwritev2, int file, const struct iovec *parts, int count, off_t at, int flags) {
    TRANSFER(pwritev, WRITE, file, UNKNOWN_BYTES, NEXT(pwritev2)(file, parts, count, at, flags));
}

/* A copy from one file to another is a write that has all of the time, and then a read that has none. */
#define COPY(name, from, to, size, original)                                                                           \
    IO_CALL(call);                                                                                                     \
    io_begin(&call, IO_SITE(name, WRITE), to, size);                                                                   \
    bool is_to_file = call.track != NULL;                                                                              \
    if (!is_to_file)                                                                                                   \
        io_begin(&call, IO_SITE(name, READ), from, size);                                                              \
    ssize_t result = original;                                                                                         \
    io_end(&call, result);                                                                                             \
    if (is_to_file)                                                                                                    \
        io_begin(&call, IO_SITE(name, READ), from, size);                                                              \
    io_end(&call, result);                                                                                             \
    return result

STAND_IN(ssize_t, sendfile, int to, int from, off_t *at, size_t size) {
    COPY(sendfile, from, to, size, NEXT(sendfile)(to, from, at, size));
}

STAND_IN(ssize_t, copy_file_range, int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags) {
    COPY(copy_file_range, from, to, size, NEXT(copy_file_range)(from, from_at, to, to_at, size, flags));
}

STAND_IN(ssize_t, splice, int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags) {
    COPY(splice, from, to, size, NEXT(splice)(from, from_at, to, to_at, size, flags));
}

STAND_IN(int, fsync, int file) {
    IO_CALL(call);
    io_begin(&call, IO_SITE(fsync, SYNC), file, 0);
    return NEXT(fsync)(file);
}

STAND_IN(int, fdatasync, int file) {
    IO_CALL(call);
    io_begin(&call, IO_SITE(fdatasync, SYNC), file, 0);
    return NEXT(fdatasync)(file);
}

STAND_IN(int, sync_file_range, int file, off_t at, off_t size, unsigned flags) {
    IO_CALL(call);
    io_begin(&call, IO_SITE(sync_file_range, SYNC), file, 0);
    return NEXT(sync_file_range)(file, at, size, flags);
}

STAND_IN(int, syncfs, int file) {
    IO_CALL(call);
    io_begin(&call, IO_SITE(syncfs, SYNC), file, 0);
    return NEXT(syncfs)(file);
}

STAND_IN(void, sync, void) {
    IO_CALL(call);
    io_begin_on_any(&call, IO_SITE(sync, SYNC));
    NEXT(sync)();
}

/* Unwinders use the other kind to find out whether an address is mapped. */
STAND_IN(int, msync, void *address, size_t size, int flags) {
    IO_CALL(call);
    if (flags & MS_SYNC)
        io_begin_on_any(&call, IO_SITE(msync, SYNC));
    return NEXT(msync)(address, size, flags);
}

ALSO_AS(pread, pread64);
ALSO_AS(__pread_chk, __pread64_chk);
ALSO_AS(preadv, preadv64);
ALSO_AS(preadv2, preadv64v2);
ALSO_AS(pwrite, pwrite64);
ALSO_AS(pwritev, pwritev64);
ALSO_AS(pwritev2, pwritev64v2);
ALSO_AS(sendfile, sendfile64);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
