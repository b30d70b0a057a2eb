/* A hard link needs no room but its name, and an abstract socket's name needs no file system. */
#include "formats/journal/once.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/folder.h"

static bool is_first_on_host(uint64_t run, const char *topic) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "spur-%016" PRIx64 "-%s", run, topic);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    bool is_taken = errno == EADDRINUSE;
    close(descriptor);
    return !is_taken;
}

bool is_first_to_say(const char *folder, uint64_t run, const char *topic) {
    char claim[PATH_MAX];
    char journal[PATH_MAX];
    char marker[PATH_MAX];
    if (folder_is_claimed_by(folder, run) && join_path(claim, folder, RUN_FILE) &&
        join_path(journal, folder, JOURNAL_FOLDER) && join_path(marker, journal, topic)) {
        if (link(claim, marker) == 0)
            return true;
        if (errno == EEXIST)
            return false;
    }
    return is_first_on_host(run, topic);
}
