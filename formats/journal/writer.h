/* Writes one process's journal. It lives inside the user's program, so it never raises a signal (SIGBUS, SIGXFSZ) and
 * never writes to a descriptor that the program has closed and used again. One thread at a time may call it. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "formats/base/error.h"
#include "formats/journal/entry.h"
#include "formats/journal/layout.h"

struct journal_file {
    int descriptor;
    dev_t device;
    ino_t inode;
    char path[PATH_MAX];
};

struct journal_writer {
    struct journal_file ring, frames, names;
    struct journal_header *header; /* mapped; NULL until the journal exists */
    uint8_t entry_bytes[ENTRY_MAX_BYTES];
};

/* Starts a journal in a trace folder that is already claimed. `folder` is an absolute path. */
bool journal_create(struct journal_writer *writer, const char *folder, const struct process_numbers *process,
                    struct error *error);

bool journal_define(struct journal_writer *writer, const struct entry *entry, struct error *error);

/* A new, free ring. It stays mapped for the life of the process, and is absent in a forked child. NULL on failure. */
struct ring *journal_add_ring(struct journal_writer *writer, struct error *error);

bool journal_append_frame(struct journal_writer *writer, const uint8_t *frame, size_t size, struct error *error);

void journal_beat(struct journal_writer *writer, struct clock_pair now);

/* Says how recording ended. The first call counts. Records may still follow an exit. */
void journal_end(struct journal_writer *writer, enum journal_state state, struct clock_pair now, int64_t exit_status);

/* Lets go of the files without a change to them. `mapped` is false in a forked child, which has no mappings. */
void journal_release(struct journal_writer *writer, bool mapped);
