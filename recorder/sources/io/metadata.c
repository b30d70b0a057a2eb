/* Stands in front of the calls that ask about files, or change them without moving their data. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "recorder/sources/io/calls.h"

#define ON_PATH(name, does, folder, path, original)                                                                    \
    IO_CALL(call);                                                                                                     \
    io_begin_at(&call, IO_SITE(name, does), folder, path);                                                             \
    return original

#define ON_DESCRIPTOR(name, does, descriptor, original)                                                                \
    IO_CALL(call);                                                                                                     \
    io_begin(&call, IO_SITE(name, does), descriptor, 0);                                                               \
    return original

/* Programs that were built before glibc 2.33 call the forms with a version, and later ones the others. The C library
 * may lack either. */
#define NEXT_OR_STAT(name, folder, path, status, flags, ...)                                                           \
    (NEXT(name) ? NEXT(name)(__VA_ARGS__) : (int)syscall(SYS_newfstatat, folder, path, status, flags))

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's names */
STAND_IN(int, stat, const char *path, struct stat *status) {
    ON_PATH(stat, STAT, AT_FDCWD, path, NEXT_OR_STAT(stat, AT_FDCWD, path, status, 0, path, status));
}

STAND_IN(int, __xstat, int version, const char *path, struct stat *status) {
    ON_PATH(stat, STAT, AT_FDCWD, path, NEXT_OR_STAT(__xstat, AT_FDCWD, path, status, 0, version, path, status));
}

STAND_IN(int, lstat, const char *path, struct stat *status) {
    ON_PATH(stat, STAT, AT_FDCWD, path, NEXT_OR_STAT(lstat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW, path, status));
}

STAND_IN(int, __lxstat, int version, const char *path, struct stat *status) {
    ON_PATH(stat, STAT, AT_FDCWD, path,
            NEXT_OR_STAT(__lxstat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW, version, path, status));
}

STAND_IN(int, fstatat, int folder, const char *path, struct stat *status, int flags) {
    ON_PATH(stat, STAT, folder, path, NEXT_OR_STAT(fstatat, folder, path, status, flags, folder, path, status, flags));
}

STAND_IN(int, __fxstatat, int version, int folder, const char *path, struct stat *status, int flags) {
    ON_PATH(stat, STAT, folder, path,
            NEXT_OR_STAT(__fxstatat, folder, path, status, flags, version, folder, path, status, flags));
}

STAND_IN(int, fstat, int file, struct stat *status) {
    ON_DESCRIPTOR(fstat, STAT, file, NEXT(fstat) ? NEXT(fstat)(file, status) : (int)syscall(SYS_fstat, file, status));
}

STAND_IN(int, __fxstat, int version, int file, struct stat *status) {
    ON_DESCRIPTOR(fstat, STAT, file,
                  NEXT(__fxstat) ? NEXT(__fxstat)(version, file, status) : (int)syscall(SYS_fstat, file, status));
}

ALSO_AS(stat, stat64);
ALSO_AS(__xstat, __xstat64);
ALSO_AS(lstat, lstat64);
ALSO_AS(__lxstat, __lxstat64);
ALSO_AS(fstatat, fstatat64);
ALSO_AS(__fxstatat, __fxstatat64);
ALSO_AS(fstat, fstat64);
ALSO_AS(__fxstat, __fxstat64);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

STAND_IN(int, statx, int folder, const char *path, int flags, unsigned mask, void *status) {
    ON_PATH(stat, STAT, folder, path, NEXT(statx)(folder, path, flags, mask, status));
}

STAND_IN(int, statfs, const char *path, void *status) {
    ON_PATH(statfs, STAT, AT_FDCWD, path, NEXT(statfs)(path, status));
}

STAND_IN(int, statvfs, const char *path, void *status) {
    ON_PATH(statfs, STAT, AT_FDCWD, path, NEXT(statvfs)(path, status));
}

ALSO_AS(statfs, statfs64);
ALSO_AS(statvfs, statvfs64);

STAND_IN(ssize_t, readlink, const char *path, char *target, size_t size) {
    ON_PATH(readlink, STAT, AT_FDCWD, path, NEXT(readlink)(path, target, size));
}

STAND_IN(ssize_t, readlinkat, int folder, const char *path, char *target, size_t size) {
    ON_PATH(readlink, STAT, folder, path, NEXT(readlinkat)(folder, path, target, size));
}

STAND_IN(char *, realpath, const char *path, char *resolved) {
    ON_PATH(realpath, STAT, AT_FDCWD, path, NEXT(realpath)(path, resolved));
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's name */
STAND_IN(char *, __realpath_chk, const char *path, char *resolved, size_t room) {
    ON_PATH(realpath, STAT, AT_FDCWD, path, NEXT(__realpath_chk)(path, resolved, room));
}

STAND_IN(int, access, const char *path, int mode) {
    ON_PATH(access, STAT, AT_FDCWD, path, NEXT(access)(path, mode));
}

STAND_IN(int, faccessat, int folder, const char *path, int mode, int flags) {
    ON_PATH(access, STAT, folder, path, NEXT(faccessat)(folder, path, mode, flags));
}

STAND_IN(off_t, lseek, int file, off_t offset, int whence) {
    ON_DESCRIPTOR(lseek, SEEK, file, NEXT(lseek)(file, offset, whence));
}

STAND_IN(int, truncate, const char *path, off_t size) {
    ON_PATH(truncate, OTHER, AT_FDCWD, path, NEXT(truncate)(path, size));
}

STAND_IN(int, ftruncate, int file, off_t size) {
    ON_DESCRIPTOR(ftruncate, OTHER, file, NEXT(ftruncate)(file, size));
}

STAND_IN(int, fallocate, int file, int mode, off_t at, off_t size) {
    ON_DESCRIPTOR(fallocate, OTHER, file, NEXT(fallocate)(file, mode, at, size));
}

STAND_IN(int, posix_fallocate, int file, off_t at, off_t size) {
    ON_DESCRIPTOR(fallocate, OTHER, file, NEXT(posix_fallocate)(file, at, size));
}

STAND_IN(int, flock, int file, int operation) {
    ON_DESCRIPTOR(flock, OTHER, file, NEXT(flock)(file, operation));
}

STAND_IN(int, lockf, int file, int operation, off_t size) {
    ON_DESCRIPTOR(lockf, OTHER, file, NEXT(lockf)(file, operation, size));
}

static bool is_about_lock(int command) {
    return command == F_GETLK || command == F_SETLK || command == F_SETLKW || command == F_OFD_GETLK ||
           command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

/* Passing on whatever stands in the place of the argument does no harm. */
STAND_IN(int, fcntl, int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (is_about_lock(command)) {
        ON_DESCRIPTOR(fcntl, OTHER, file, NEXT(fcntl)(file, command, argument));
    }
    /* bash would take an open one for its own, and put it back after `exec 100>file`. */
    if (command == F_GETFD && spur_internal_host()->owns_descriptor(file)) {
        errno = EBADF;
        return -1;
    }
    if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)
        return NEXT(fcntl)(file, command, argument);
    int copy = PROGRAMS_OPEN(NEXT(fcntl)(file, command, argument));
    descriptor_forget(copy);
    return copy;
}

ALSO_AS(fcntl, fcntl64);
ALSO_AS(lseek, lseek64);
ALSO_AS(truncate, truncate64);
ALSO_AS(ftruncate, ftruncate64);
ALSO_AS(fallocate, fallocate64);
ALSO_AS(posix_fallocate, posix_fallocate64);
ALSO_AS(lockf, lockf64);

STAND_IN(int, unlink, const char *path) {
    ON_PATH(unlink, DELETE, AT_FDCWD, path, NEXT(unlink)(path));
}

STAND_IN(int, unlinkat, int folder, const char *path, int flags) {
    ON_PATH(unlink, DELETE, folder, path, NEXT(unlinkat)(folder, path, flags));
}

STAND_IN(int, remove, const char *path) {
    ON_PATH(unlink, DELETE, AT_FDCWD, path, NEXT(remove)(path));
}

STAND_IN(int, rmdir, const char *path) {
    ON_PATH(rmdir, DELETE, AT_FDCWD, path, NEXT(rmdir)(path));
}

STAND_IN(int, rename, const char *from, const char *to) {
    ON_PATH(rename, OTHER, AT_FDCWD, from, NEXT(rename)(from, to));
}

STAND_IN(int, renameat, int from_folder, const char *from, int to_folder, const char *to) {
    ON_PATH(rename, OTHER, from_folder, from, NEXT(renameat)(from_folder, from, to_folder, to));
}

STAND_IN(int, renameat2, int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    ON_PATH(rename, OTHER, from_folder, from, NEXT(renameat2)(from_folder, from, to_folder, to, flags));
}

STAND_IN(int, link, const char *from, const char *to) {
    ON_PATH(link, OTHER, AT_FDCWD, to, NEXT(link)(from, to));
}

STAND_IN(int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags) {
    ON_PATH(link, OTHER, to_folder, to, NEXT(linkat)(from_folder, from, to_folder, to, flags));
}

STAND_IN(int, symlink, const char *target, const char *path) {
    ON_PATH(symlink, OTHER, AT_FDCWD, path, NEXT(symlink)(target, path));
}

STAND_IN(int, symlinkat, const char *target, int folder, const char *path) {
    ON_PATH(symlink, OTHER, folder, path, NEXT(symlinkat)(target, folder, path));
}

STAND_IN(int, chmod, const char *path, mode_t mode) {
    ON_PATH(chmod, OTHER, AT_FDCWD, path, NEXT(chmod)(path, mode));
}

STAND_IN(int, fchmod, int file, mode_t mode) {
    ON_DESCRIPTOR(chmod, OTHER, file, NEXT(fchmod)(file, mode));
}

STAND_IN(int, fchmodat, int folder, const char *path, mode_t mode, int flags) {
    ON_PATH(chmod, OTHER, folder, path, NEXT(fchmodat)(folder, path, mode, flags));
}

STAND_IN(int, utimensat, int folder, const char *path, const struct timespec *times, int flags) {
    ON_PATH(utimensat, OTHER, folder, path, NEXT(utimensat)(folder, path, times, flags));
}

STAND_IN(int, futimens, int file, const struct timespec *times) {
    ON_DESCRIPTOR(utimensat, OTHER, file, NEXT(futimens)(file, times));
}

STAND_IN(int, mkdir, const char *path, mode_t mode) {
    ON_PATH(mkdir, OTHER, AT_FDCWD, path, NEXT(mkdir)(path, mode));
}

STAND_IN(int, mkdirat, int folder, const char *path, mode_t mode) {
    ON_PATH(mkdir, OTHER, folder, path, NEXT(mkdirat)(folder, path, mode));
}
