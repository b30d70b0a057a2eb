/* The amount spent is a number in a file of the rank's folder, changed under a lock. */
#include "recorder/core/budget.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "formats/base/io.h"
#include "formats/journal/folder.h"
#include "recorder/core/session.h"

/* An archive takes longer to say what a frame says. These are above what any program that was tried needs. */
enum { ARCHIVE_PER_FRAME_BYTE = 2, ARCHIVE_BYTES_PER_SLOT = 2, PLAIN_BYTES_PER_SLOT = 24, ENTRY_BYTES = 48 };

static uint64_t share_bytes; /* 0 for no limit */
static uint64_t own_bytes;
static bool is_plain;

void budget_configure(void) {
    const char *text = variable_text(MAX_SIZE_VARIABLE);
    uint64_t bytes = 0;
    if (text && !size_parse(text, &bytes) && session.process.launcher_rank == 0)
        guest_say(MAX_SIZE_VARIABLE " takes a size such as 512M or 2G, and is ignored");
    uint64_t ranks = session.process.launcher_size ? session.process.launcher_size : 1;
    share_bytes = (bytes + ranks - 1) / ranks;
    is_plain = variable_is_on(PLAIN_VARIABLE);
}

bool budget_is_limited(void) {
    return share_bytes > 0;
}

/* Without the file, the process still knows its own part. */
static uint64_t spend(uint64_t bytes) {
    char folder[PATH_MAX];
    char path[PATH_MAX];
    uint64_t spent = 0;
    own_bytes += bytes;
    bool has_path = folder_of_rank(folder, session.folder, (uint32_t)session.process.launcher_rank) &&
                    join_path(path, folder, SPENT_NAME) && file_size_is_allowed(sizeof spent);
    int descriptor = has_path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666) : -1;
    if (descriptor < 0)
        return own_bytes;
    flock(descriptor, LOCK_EX);
    read_at(descriptor, &spent, sizeof spent, 0);
    spent += bytes;
    write_at(descriptor, &spent, sizeof spent, 0);
    flock(descriptor, LOCK_UN);
    close(descriptor);
    return spent > own_bytes ? spent : own_bytes;
}

static bool allows(uint64_t bytes) {
    if (share_bytes == 0 || spend(bytes) <= share_bytes)
        return true;
    struct error error;
    error_set(&error, "rank %d has used its share of the trace's size limit", (int)session.process.launcher_rank);
    session_stop_for(STOP_SIZE_LIMIT, &error);
    return false;
}

bool budget_allows_ring(void) {
    return allows(is_plain ? (uint64_t)RING_SLOTS * PLAIN_BYTES_PER_SLOT : sizeof(struct ring) + 2 * ENTRY_MAX_BYTES);
}

bool budget_allows_frame(size_t frame_bytes, uint32_t slot_count) {
    return allows(is_plain ? (uint64_t)slot_count * PLAIN_BYTES_PER_SLOT
                           : frame_bytes * ARCHIVE_PER_FRAME_BYTE + (uint64_t)slot_count * ARCHIVE_BYTES_PER_SLOT);
}

bool budget_allows_entry(size_t text_bytes) {
    return allows(text_bytes + ENTRY_BYTES);
}
