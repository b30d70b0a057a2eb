/* glibc's stdio reaches the kernel without passing `read` or `write`, and inlined functions such as putc_unlocked call
 * nothing at all until the buffer is full. But every stream gets there through a table of functions, which glibc
 * exports. spur puts its own in the last five places, whose functions are no more than one system call each.
 *
 * So an fprintf that only fills the buffer costs nothing, and the records are those of the system calls. */
#include "recorder/sources/io/stdio_calls.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/loading/dynamic.h"
#include "recorder/loading/library.h"
#include "recorder/sources/io/flood.h"

/* In glibc's order. That has not changed since 2.1, as old C++ libraries had tables of their own. */
struct system_calls {
    ssize_t (*read)(FILE *stream, void *bytes, ssize_t size);
    ssize_t (*write)(FILE *stream, const void *bytes, ssize_t size);
    off_t (*seek)(FILE *stream, off_t offset, int whence);
    int (*close)(FILE *stream);
    int (*stat)(FILE *stream, void *status);
};

enum { PLACES_BEFORE = 14 };

static struct system_calls originals;
static bool is_seen, does_dprintf_bypass;

CANCELLABLE static ssize_t read_stream(FILE *stream, void *bytes, ssize_t size) {
    IO_CALL(call);
    transfer_begin(&call, STDIO_SITE(read, READ), stream->_fileno, (uint64_t)size);
    ssize_t result = originals.read(stream, bytes, size);
    transfer_end(&call, result);
    return result;
}

CANCELLABLE static ssize_t write_stream(FILE *stream, const void *bytes, ssize_t size) {
    IO_CALL(call);
    transfer_begin(&call, STDIO_SITE(write, WRITE), stream->_fileno, (uint64_t)size);
    ssize_t result = originals.write(stream, bytes, size);
    transfer_end(&call, result);
    return result;
}

static off_t seek_stream(FILE *stream, off_t offset, int whence) {
    IO_CALL(call);
    io_begin(&call, STDIO_SITE(lseek, SEEK), stream->_fileno, 0);
    return originals.seek(stream, offset, whence);
}

static int close_stream(FILE *stream) {
    IO_CALL(call);
    io_begin_close(&call, STDIO_SITE(close, CLOSE), stream->_fileno);
    return originals.close(stream);
}

static int stat_stream(FILE *stream, void *status) {
    IO_CALL(call);
    io_begin(&call, STDIO_SITE(fstat, STAT), stream->_fileno, 0);
    return originals.stat(stream, status);
}

/* The tables of narrow and of wide streams. It changes nothing unless it finds there what it expects. */
static bool stand_in_tables(void) {
    static const struct system_calls stand_ins = {read_stream, write_stream, seek_stream, close_stream, stat_stream};
    void **narrow = dlsym(RTLD_NEXT, "_IO_file_jumps");
    void **wide = dlsym(RTLD_NEXT, "_IO_wfile_jumps");
    struct dl_phdr_info libc;
    if (!narrow || !wide || !object_around((uintptr_t)narrow, &libc))
        return false;
    memcpy(&originals, narrow + PLACES_BEFORE, sizeof originals);
    if ((void *)originals.read != dlsym(RTLD_NEXT, "_IO_file_read") ||
        (void *)originals.stat != dlsym(RTLD_NEXT, "_IO_file_stat") ||
        memcmp(&originals, wide + PLACES_BEFORE, sizeof originals) != 0)
        return false;
    struct dynamic object = dynamic_of(&libc);
    struct write_access access = {.object = &object};
    bool is_done = true;
    for (int i = 0; i < 2 && is_done; i++) {
        void **places = (i == 0 ? narrow : wide) + PLACES_BEFORE;
        is_done = write_access_move(&access, places, sizeof stand_ins);
        for (size_t at = 0; is_done && at < sizeof stand_ins / sizeof *places; at++)
            __atomic_store_n(&places[at], ((void *const *)&stand_ins)[at], __ATOMIC_RELEASE);
    }
    write_access_end(&access);
    return is_done;
}

void stdio_start(void) {
    is_seen = stand_in_tables();
    if (!is_seen)
        dlerror();
    does_dprintf_bypass = strverscmp(gnu_get_libc_version(), "2.37") >= 0;
}

static void end_open(struct io_call *call, const FILE *stream, const char *mode) {
    static bool has_told;
    bool is_recorded = call->track != NULL;
    io_end_open(call, stream ? stream->_fileno : -1,
                !stream || strchr(mode, '+') ? O_RDWR
                : mode[0] == 'r'             ? O_RDONLY
                                             : O_WRONLY);
    if (is_recorded && !is_seen)
        io_note_unseen("spur cannot see what this C library's stdio reads and writes, so those bytes are missing and "
                       "their time counts as compute",
                       &has_told);
}

STAND_IN(FILE *, fopen, const char *path, const char *mode) {
    IO_CALL(call);
    io_begin_at(&call, IO_SITE(open, OPEN), AT_FDCWD, path);
    FILE *stream = PROGRAMS_OPEN(NEXT(fopen)(path, mode));
    end_open(&call, stream, mode);
    return stream;
}

/* It would flush the stream itself, but then within the record of the open. The descriptor keeps its number. */
STAND_IN(FILE *, freopen, const char *path, const char *mode, FILE *stream) {
    int descriptor = stream->_fileno;
    if (descriptors && __fpending(stream) > 0)
        (void)fflush(stream);
    IO_CALL(call);
    io_begin_at(&call, IO_SITE(open, OPEN), AT_FDCWD, path);
    stream = NEXT(freopen)(path, mode, stream);
    descriptor_forget(descriptor);
    end_open(&call, stream, mode);
    return stream;
}

ALSO_AS(fopen, fopen64);
ALSO_AS(freopen, freopen64);

/* Streams of popen, and those that map their files, have other tables. */
STAND_IN(int, fclose, FILE *stream) {
    int descriptor = stream->_fileno;
    int result = NEXT(fclose)(stream);
    descriptor_forget(descriptor);
    return result;
}

STAND_IN(int, pclose, FILE *stream) {
    int descriptor = stream->_fileno;
    int result = NEXT(pclose)(stream);
    descriptor_forget(descriptor);
    return result;
}

/* From glibc 2.37 on, dprintf makes no stream. It then counts as one write, with its formatting. */
#define PRINT(original)                                                                                                \
    IO_CALL(call);                                                                                                     \
    if (does_dprintf_bypass)                                                                                           \
        io_begin(&call, IO_SITE(write, WRITE), descriptor, UNKNOWN_BYTES);                                             \
    int result = original;                                                                                             \
    io_end(&call, result)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libc's names */
STAND_IN(int, vdprintf, int descriptor, const char *format, va_list values) {
    PRINT(NEXT(vdprintf)(descriptor, format, values));
    return result;
}

STAND_IN(int, __vdprintf_chk, int descriptor, int level, const char *format, va_list values) {
    PRINT(NEXT(__vdprintf_chk)(descriptor, level, format, values));
    return result;
}

STAND_IN(int, dprintf, int descriptor, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PRINT(NEXT(vdprintf)(descriptor, format, values));
    va_end(values);
    return result;
}

STAND_IN(int, __dprintf_chk, int descriptor, int level, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PRINT(NEXT(__vdprintf_chk)(descriptor, level, format, values));
    va_end(values);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
