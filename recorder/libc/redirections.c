/* Stands in front of the calls that copy a descriptor to a number, which must not be one that spur has just opened. */
#include <unistd.h>

#include "recorder/loading/originals.h"
#include "recorder/sources/io/descriptors.h"
#include "recorder/sources/samples/streams.h"

EXPORTED int dup2(int fd, int fd2) {
    streams_redirection_begins();
    int result = PROGRAMS_OPEN(ORIGINAL(dup2)(fd, fd2));
    streams_redirection_ends();
    descriptor_forget(fd2);
    return result;
}

EXPORTED int dup3(int fd, int fd2, int flags) {
    streams_redirection_begins();
    int result = PROGRAMS_OPEN(ORIGINAL(dup3)(fd, fd2, flags));
    streams_redirection_ends();
    descriptor_forget(fd2);
    return result;
}

EXPORTED int dup(int fd) {
    int result = PROGRAMS_OPEN(ORIGINAL(dup)(fd));
    descriptor_forget(result);
    return result;
}
