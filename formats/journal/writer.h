/* Writes one process's journal. It lives inside the user's program, so it never raises a signal (SIGBUS, SIGXFSZ) and
 * never writes to a descriptor that the program has closed and used again. One thread at a time may call it.
 *
 * On a local disk, the header and the rings are mapped from their file. On a network file system they live in the
 * process's memory, and the file holds them as they were at the last journal_save. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "formats/base/error.h"
#include "formats/journal/entry.h"
#include "formats/journal/layout.h"

/* The program may close a descriptor of the recorder's and use its number again. The inode tells. */
struct kept_descriptor {
    int number;
    dev_t device;
    ino_t inode;
};

struct journal_file {
    struct kept_descriptor descriptor;
    bool is_locked;
    bool is_undelivered; /* written since the last delivery */
    char path[PATH_MAX];
};

struct journal_writer {
    struct journal_file ring, frames, names;
    struct journal_header *header; /* NULL until the journal exists */
    bool in_memory, needs_delivery;
    struct journal_header header_in_memory;
    struct memory_ring *memory_rings;
    uint8_t entry_bytes[ENTRY_MAX_BYTES];
    struct slots steady; /* a copy of slots that may change while they are written */
};

/* Starts a journal in a trace folder that is already claimed. `folder` is an absolute path. */
bool journal_create(struct journal_writer *writer, const char *folder, const struct process_numbers *process,
                    struct error *error);

bool journal_define_all(struct journal_writer *writer, const struct entry *entries, size_t count, struct error *error);

static inline bool journal_define(struct journal_writer *writer, const struct entry *entry, struct error *error) {
    return journal_define_all(writer, entry, 1, error);
}

/* A new, free ring. It stays mapped for the life of the process, and is absent in a forked child. NULL on failure. */
struct ring *journal_add_ring(struct journal_writer *writer, struct error *error);

bool journal_append_frame(struct journal_writer *writer, const uint8_t *frame, size_t size, struct error *error);

void journal_beat(struct journal_writer *writer, struct clock_pair now);

/* Writes what lives in memory to the file. Threads may record meanwhile, but none may empty a ring or hand it over. */
bool journal_save(struct journal_writer *writer, struct error *error);

/* Writes to a file that was removed still succeed, and only use up the disk. */
bool journal_is_removed(const struct journal_writer *writer);

/* Files whose writes are still on this node, in the order in which they must reach the server; or -1. */
struct journal_delivery {
    int descriptors[3];
    const char *paths[3];
};

/* With `on_any_disk`, also those that a local disk has yet to store. */
struct journal_delivery journal_prepare_delivery(struct journal_writer *writer, bool on_any_disk);

/* Waits for the server. Other threads may use the writer meanwhile. */
bool journal_deliver(const struct journal_delivery *delivery, struct error *error);

/* After an exit, no further save is certain. So this then gives a mapped ring in place of one in memory, if the file
 * system can. Otherwise it gives the same ring. No other thread may be using the ring. */
struct ring *journal_settle_ring(struct journal_writer *writer, struct ring *ring);

/* Says how recording ended. The first call counts. Records may still follow an exit. */
void journal_end(struct journal_writer *writer, enum journal_state state, struct clock_pair now, int64_t exit_status);

/* Takes back an exit that did not happen. */
void journal_resume(struct journal_writer *writer);

/* Lets go of the files without a change to them. `mapped` is false in a forked child, which has no mappings. */
void journal_release(struct journal_writer *writer, bool mapped);

/* The same manners, for the recorder's other files. */

/* Takes the descriptor over, and moves it aside. On failure it closes it. */
bool descriptor_keep(struct kept_descriptor *kept, int descriptor);
bool descriptor_is_ours(const struct kept_descriptor *kept);
/* Whether it is one of the first that were kept, and a regular file. Any thread may ask. */
bool descriptor_is_kept_file(int descriptor);

/* Whether a file may grow to that size without SIGXFSZ. */
bool file_size_is_allowed(uint64_t size_bytes);
