/* Stands in front of the calls that replace a descriptor, which must not be one that the helper has just opened. */
#include <unistd.h>

#include "recorder/loading/originals.h"
#include "recorder/sources/io/descriptors.h"
#include "recorder/sources/samples/streams.h"

EXPORTED int dup2(int fd, int fd2) {
    streams_redirection_begins();
    int result = ORIGINAL(dup2)(fd, fd2);
    streams_redirection_ends();
    descriptor_forget(fd2);
    return result;
}

EXPORTED int dup3(int fd, int fd2, int flags) {
    streams_redirection_begins();
    int result = ORIGINAL(dup3)(fd, fd2, flags);
    streams_redirection_ends();
    descriptor_forget(fd2);
    return result;
}
