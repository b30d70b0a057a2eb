/* Stands in front of the calls that open and close files, and that read folders. */
#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>

#include "recorder/sources/io/calls.h"

#define OPEN(folder, path, flags, original)                                                                            \
    if (spur_internal_host()->sampling->is_visiting())                                                                 \
        return SPURS_OPEN(spur_internal_host()->openings, original);                                                   \
    IO_CALL(call);                                                                                                     \
    io_begin_at(&call, IO_SITE(open, OPEN), folder, path);                                                             \
    int descriptor = PROGRAMS_OPEN(original);                                                                          \
    io_end_open(&call, descriptor, flags);                                                                             \
    return descriptor

/* The mode is there only with some flags. Passing on whatever stands in its place does no harm. */
#define TAKE_MODE(flags)                                                                                               \
    va_list rest;                                                                                                      \
    va_start(rest, flags);                                                                                             \
    mode_t mode = va_arg(rest, mode_t);                                                                                \
    va_end(rest)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's names */
STAND_IN(int, open, const char *path, int flags, ...) {
    TAKE_MODE(flags);
    OPEN(AT_FDCWD, path, flags, NEXT(open)(path, flags, mode));
}

STAND_IN(int, openat, int folder, const char *path, int flags, ...) {
    TAKE_MODE(flags);
    OPEN(folder, path, flags, NEXT(openat)(folder, path, flags, mode));
}

STAND_IN(int, __open_2, const char *path, int flags) {
    OPEN(AT_FDCWD, path, flags, NEXT(__open_2)(path, flags));
}

STAND_IN(int, __openat_2, int folder, const char *path, int flags) {
    OPEN(folder, path, flags, NEXT(__openat_2)(folder, path, flags));
}

STAND_IN(int, creat, const char *path, mode_t mode) {
    OPEN(AT_FDCWD, path, O_WRONLY, NEXT(creat)(path, mode));
}

ALSO_AS(open, open64);
ALSO_AS(openat, openat64);
ALSO_AS(__open_2, __open64_2);
ALSO_AS(__openat_2, __openat64_2);
ALSO_AS(creat, creat64);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

STAND_IN(DIR *, opendir, const char *path) {
    IO_CALL(call);
    io_begin_at(&call, IO_SITE(open, OPEN), AT_FDCWD, path);
    DIR *folder = PROGRAMS_OPEN(NEXT(opendir)(path));
    io_end_open(&call, folder ? dirfd(folder) : -1, O_RDONLY);
    return folder;
}

/* glibc reads many entries at once, into the memory behind a short head. Only the call that gives the first of them,
 * or none, has asked the file system. */
STAND_IN(struct dirent *, readdir, DIR *folder) {
    enum { HEAD_BYTES = 64 };
    IO_CALL(call);
    io_begin(&call, IO_SITE(readdir, OTHER), dirfd(folder), 0);
    struct dirent *entry = NEXT(readdir)(folder);
    if (entry && (uintptr_t)entry - (uintptr_t)folder >= HEAD_BYTES)
        io_withdraw(&call);
    return entry;
}

ALSO_AS(readdir, readdir64);

/* Another thread may have looked the descriptor up again before it was closed. */
STAND_IN(int, close, int descriptor) {
    IO_CALL(call);
    io_begin_close(&call, IO_SITE(close, CLOSE), descriptor);
    int result = NEXT(close)(descriptor);
    descriptor_forget(descriptor);
    return result;
}

STAND_IN(int, closedir, DIR *folder) {
    IO_CALL(call);
    io_begin_close(&call, IO_SITE(close, CLOSE), folder ? dirfd(folder) : -1);
    return NEXT(closedir)(folder);
}

/* glibc has these two since 2.34. A program that looks for them finds these, which must then work. */
STAND_IN(int, close_range, unsigned first, unsigned last, int flags) {
    int result =
        NEXT(close_range) ? NEXT(close_range)(first, last, flags) : (int)syscall(CLOSE_RANGE_CALL, first, last, flags);
    descriptors_forget(first, last);
    return result;
}

STAND_IN(void, closefrom, int first) {
    first = first < 0 ? 0 : first;
    if (NEXT(closefrom))
        NEXT(closefrom)(first);
    else
        for (int descriptor = first, end = getdtablesize(); descriptor < end; descriptor++)
            NEXT(close)(descriptor);
    descriptors_forget((unsigned)first, UINT32_MAX);
}
