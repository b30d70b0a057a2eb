/* The C library's functions on files that the recorder stands in front of. Its frames have these names in call paths,
 * or those for large files, with 64 in them. Traces keep them, so the list only grows. */
#pragma once

/* clang-format off */
#define FILE_FUNCTIONS(X)                                                                                              \
    X(read) X(pread) X(readv) X(preadv) X(preadv2) X(__read_chk) X(__pread_chk)                                        \
    X(write) X(pwrite) X(writev) X(pwritev) X(pwritev2) X(sendfile) X(copy_file_range) X(splice)                       \
    X(fsync) X(fdatasync) X(sync_file_range) X(syncfs) X(sync) X(msync)                                                \
    X(open) X(openat) X(creat) X(__open_2) X(__openat_2) X(opendir) X(readdir) X(fopen) X(freopen)                     \
    X(dprintf) X(__dprintf_chk) X(vdprintf) X(__vdprintf_chk)                                                          \
    X(close) X(closedir) X(close_range) X(closefrom) X(fclose) X(pclose)                                               \
    X(stat) X(lstat) X(fstat) X(fstatat) X(__xstat) X(__lxstat) X(__fxstat) X(__fxstatat) X(statx)                     \
    X(statfs) X(statvfs) X(access) X(faccessat) X(readlink) X(readlinkat) X(realpath) X(__realpath_chk)                \
    X(lseek) X(truncate) X(ftruncate) X(fallocate) X(posix_fallocate) X(flock) X(lockf) X(fcntl)                       \
    X(unlink) X(unlinkat) X(remove) X(rmdir) X(rename) X(renameat) X(renameat2) X(mkdir) X(mkdirat)                    \
    X(link) X(linkat) X(symlink) X(symlinkat) X(chmod) X(fchmod) X(fchmodat) X(utimensat) X(futimens)
/* clang-format on */
