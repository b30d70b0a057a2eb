/* Tries in a folder what the recorder and the analyzer will do there. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/file_system.h"
#include "formats/journal/layout.h"
#include "tools/cli/diagnosis.h"

#define LITTLE_GIB 1.0

/* A file without a name, as large as a ring. -1 on failure, with the cause in errno. */
static int open_trial(const char *folder) {
    char *path = must_format("%s/.spur-doctor-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    int cause = descriptor < 0 ? errno : posix_fallocate(descriptor, 0, sizeof(struct ring));
    if (descriptor >= 0)
        unlink(path);
    if (descriptor >= 0 && cause != 0)
        close(descriptor);
    free(path);
    errno = cause;
    return cause == 0 ? descriptor : -1;
}

static double free_gib(int descriptor) {
    struct statvfs status = {0};
    fstatvfs(descriptor, &status);
    return (double)status.f_bavail * (double)status.f_frsize / (1 << 30);
}

static void examine_output(const char *folder) {
    int descriptor = open_trial(folder);
    if (descriptor < 0) {
        diagnose(HEALTH_PROBLEM, "Output", "Give `spur record -o` a folder with room, which all nodes can write to.",
                 "No journal can be written in %s: %s.", folder, strerror(errno));
        return;
    }
    double room_gib = free_gib(descriptor);
    if (file_system_of(descriptor) == FILE_SYSTEM_LOCAL)
        diagnose(HEALTH_GOOD, "Output", NULL,
                 "%s is local, with %.1f GiB free. A job on several nodes needs a shared one.", folder, room_gib);
    else
        diagnose(HEALTH_GOOD, "Output", NULL,
                 "%s counts as a network file system, with %.1f GiB free. A kill loses the last second.", folder,
                 room_gib);
    if (room_gib < LITTLE_GIB)
        diagnose(HEALTH_NOTE, "Output", "Choose another folder, or give --max-size.", "That is little room.");
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        diagnose(HEALTH_NOTE, "Output",
                 "A killed job then counts as running for five more seconds. On Lustre, mount with the option flock.",
                 "Files cannot be locked there: %s.", strerror(errno));
    close(descriptor);
}

static void examine_temporary(void) {
    static const char advice[] = "Large analyses spill there. Set TMPDIR to a local folder with room.";
    int descriptor = open_trial(temporary_folder());
    if (descriptor < 0) {
        diagnose(HEALTH_PROBLEM, "TMPDIR", advice, "Nothing can be written in %s: %s.", temporary_folder(),
                 strerror(errno));
        return;
    }
    bool is_small = free_gib(descriptor) < LITTLE_GIB;
    diagnose(is_small ? HEALTH_NOTE : HEALTH_GOOD, "TMPDIR", is_small ? advice : NULL, "%s has %.1f GiB free.",
             temporary_folder(), free_gib(descriptor));
    close(descriptor);
}

void examine_folders(const char *output) {
    /* `spur record` makes the folders that are missing. */
    char *path = must_copy(output);
    char *existing = path;
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0)
        existing = dirname(existing);
    examine_output(existing);
    free(path);
    examine_temporary();
}
