/* Stands in front of the calls after which a file's data moves where spur cannot follow, only to say so. */
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "recorder/sources/io/calls.h"

enum { LEAST_MAPPED_BYTES = 1 << 20 };

/* Only files in memory have seals, and asking for those involves no file system. */
static bool lies_in_memory(int descriptor) {
    int saved_errno = errno;
    bool has_seals = syscall(SYS_fcntl, descriptor, F_GET_SEALS) >= 0;
    errno = saved_errno;
    return has_seals;
}

/* The caller may be malloc, so no descriptor is looked up and no record is made. */
__attribute__((noinline)) static void note_mapping(int descriptor) {
    static bool has_told;
    if (descriptor_file(descriptor) < NOT_A_FILE && !__atomic_load_n(&has_told, __ATOMIC_RELAXED) &&
        !lies_in_memory(descriptor))
        io_note_unseen("Files were read or written through a mapping into memory", &has_told);
}

EXPORTED __typeof__(mmap) stand_in_mmap __asm__("mmap");

/* An allocator or a sanitizer that is starting must not get to dlsym, which may call it. */
BEFORE_SANITIZER void *stand_in_mmap(void *address, size_t size, int access, int flags, int descriptor, off_t at) {
    if (!libc_originals[LIBC_mmap])
        return (void *)syscall(SYS_mmap, address, size, access, flags, descriptor, at); /* NOLINT(*-no-int-to-ptr) */
    if (!(flags & MAP_ANONYMOUS) && size >= LEAST_MAPPED_BYTES)
        note_mapping(descriptor);
    return NEXT(mmap)(address, size, access, flags, descriptor, at);
}

static void note_request(struct io_site site, const struct aiocb *request) {
    static bool has_told;
    if (request && !__atomic_load_n(&has_told, __ATOMIC_RELAXED) && io_is_on_file(site, request->aio_fildes))
        io_note_unseen("Files were read or written by POSIX's asynchronous I/O", &has_told);
}

STAND_IN(int, aio_read, struct aiocb *request) {
    note_request(IO_SITE(aio_read, READ), request);
    return NEXT(aio_read)(request);
}

STAND_IN(int, aio_write, struct aiocb *request) {
    note_request(IO_SITE(aio_write, WRITE), request);
    return NEXT(aio_write)(request);
}

STAND_IN(int, lio_listio, int mode, struct aiocb *const requests[], int count, struct sigevent *event) {
    for (int i = 0; i < count; i++)
        note_request(IO_SITE(lio_listio, OTHER), requests[i]);
    return NEXT(lio_listio)(mode, requests, count, event);
}

ALSO_AS(mmap, mmap64);
ALSO_AS(aio_read, aio_read64);
ALSO_AS(aio_write, aio_write64);
ALSO_AS(lio_listio, lio_listio64);
