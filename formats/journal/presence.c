/* A read lock on the trace's folder. Readers only ask about it, so they never disturb each other. */
#include "formats/journal/presence.h"

#include <fcntl.h>
#include <unistd.h>

int presence_begin(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 || fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

bool presence_is_in(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    bool is_held = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return is_held;
}
