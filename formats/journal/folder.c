/* Claims a folder with an exclusive create, which also works between the nodes of a cluster. */
#include "formats/journal/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/base/io.h"
#include "formats/journal/descriptors.h"

enum { RUN_TEXT_BYTES = 32, PATIENCE_MS = 5000 };

/* Opening a folder is what NFS's close-to-open rule ties the check to. */
void folder_refresh(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
}

static bool holds(const char *folder, const char *name) {
    char path[PATH_MAX];
    return join_path(path, folder, name) && access(path, F_OK) == 0;
}

/* Sealing and cleaning up remove whatever matches the pattern. */
static bool holds_any(const char *folder, const char *name, const char *pattern) {
    char path[PATH_MAX];
    DIR *entries = join_path(path, folder, name) ? opendir(path) : NULL;
    bool found = false;
    for (struct dirent *entry; entries && !found && (entry = readdir(entries));)
        found = fnmatch(pattern, entry->d_name, FNM_EXTMATCH) == 0;
    if (entries)
        closedir(entries);
    return found;
}

static bool has_strays(const char *folder, const char *name, const char *pattern, struct error *error) {
    /* A run's files come only after its claim, so looking again is safe while other ranks start. The first look spares
     * a recorded program the listing, which calls its malloc. */
    if (holds(folder, RUN_FILE) || !holds_any(folder, name, pattern) || holds(folder, RUN_FILE))
        return false;
    error_set(error, "%s/%s holds files that are no part of a trace, under names that spur needs", folder, name);
    return true;
}

bool journal_has_strays(const char *folder, struct error *error) {
    return has_strays(folder, JOURNAL_FOLDER, JOURNAL_ENTRIES, error);
}

bool folder_read_claim(const char *folder, uint64_t *run) {
    char path[PATH_MAX];
    char found[RUN_TEXT_BYTES];
    folder_refresh(folder);
    if (join_path(path, folder, JOURNAL_FOLDER))
        folder_refresh(path);
    if (!join_path(path, folder, RUN_FILE))
        return false;
    /* The process that created the file may not have written it yet. */
    for (int waited_ms = 0; read_start(path, found, sizeof found) == 0 && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    char *end = NULL;
    *run = strtoull(found, &end, 16);
    return end - found == 2 * sizeof *run && strcmp(end, "\n") == 0;
}

bool folder_is_claimed_by(const char *folder, uint64_t run) {
    uint64_t found = 0;
    return folder_read_claim(folder, &found) && found == run;
}

enum claim claim_of_failure(void) {
    return errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EROFS || errno == EACCES || errno == EPERM
               ? CLAIM_UNWRITABLE
               : CLAIM_FAILED;
}

enum claim folder_claim(const char *folder, uint64_t run, struct error *error) {
    /* This node may remember the folder, or its anchor, as absent from before the last run. Making it asks the server;
     * a failure shows below. */
    make_folders(folder);
    folder_refresh(folder);
    if (holds(folder, ANCHOR_FILE))
        return CLAIM_TAKEN;
    /* An archive whose anchor was renamed. Sealing would write over it. */
    if (holds(folder, ARCHIVE_NAME ".def") && !holds(folder, RUN_FILE))
        return CLAIM_TAKEN;
    return journal_has_strays(folder, error) || has_strays(folder, ARCHIVE_NAME, ARCHIVE_ENTRIES, error)
               ? CLAIM_FAILED
               : folder_take(folder, run, error);
}

enum claim folder_take(const char *folder, uint64_t run, struct error *error) {
    char path[PATH_MAX];
    char text[RUN_TEXT_BYTES];
    int length = snprintf(text, sizeof text, "%016" PRIx64 "\n", run);
    if (join_path(path, folder, JOURNAL_FOLDER) && path_is_link(path)) {
        error_set(error, "%s is a link, and spur follows none inside a trace", path);
        return CLAIM_FAILED;
    }
    if (!join_path(path, folder, JOURNAL_FOLDER) || !make_folders(path) || !join_path(path, folder, RUN_FILE)) {
        error_set_system(error, "cannot create the folder %s", folder);
        return claim_of_failure();
    }
    errno = EFBIG;
    if (!file_size_is_allowed((uint64_t)length)) {
        error_set_system(error, "cannot write %s", path);
        return CLAIM_UNWRITABLE;
    }
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno == EEXIST)
        return folder_is_claimed_by(folder, run) ? CLAIM_OURS : CLAIM_TAKEN;
    bool written = descriptor >= 0 && write_at(descriptor, text, (size_t)length, 0);
    enum claim claim = written ? CLAIM_OURS : claim_of_failure();
    if (!written)
        error_set_system(error, "cannot write %s", path);
    if (descriptor >= 0) {
        close(descriptor);
        if (!written)
            unlink(path);
    }
    return claim;
}

bool path_of_rank(char *path, const char *folder, uint32_t rank, const char *suffix) {
    char name[64];
    (void)snprintf(name, sizeof name, JOURNAL_FOLDER "/%" PRIu32 "%s", rank, suffix);
    return join_path(path, folder, name);
}

bool path_of_process(char *path, const char *folder, uint32_t rank, uint32_t number, const char *suffix) {
    char rest[32];
    (void)snprintf(rest, sizeof rest, "-%" PRIu32 "%s", number, suffix);
    return path_of_rank(path, folder, rank, rest);
}

/* Locks need not reach other hosts, so only a process of this one may take the file over. */
struct invitation {
    uint64_t no_magic, host;
};

static struct invitation invitation_here(void) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return (struct invitation){0, hash_text(0, host)};
}

/* On a full disk it stays empty, and nobody takes it over. */
bool folder_begin_rank(const char *folder, uint32_t rank) {
    char path[PATH_MAX];
    struct invitation invitation = invitation_here();
    int descriptor =
        path_of_rank(path, folder, rank, BEGAN_SUFFIX) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (descriptor < 0)
        return false;
    if (file_size_is_allowed(sizeof invitation))
        write_at(descriptor, &invitation, sizeof invitation, 0);
    close(descriptor);
    return true;
}

bool file_awaits_process(int descriptor) {
    struct invitation expected = invitation_here();
    struct invitation found;
    return read_exactly(descriptor, &found, sizeof found, 0) && memcmp(&found, &expected, sizeof found) == 0;
}
