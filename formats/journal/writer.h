/* Writes one process's journal. It lives inside the user's program, so it keeps to descriptors.h, and never raises
 * SIGBUS. One thread at a time may call it.
 *
 * On a local disk, the header and the rings are mapped from the file. On a network file system they live in the
 * process's memory, and the file holds them and the latest entries as they were at the last journal_save. */
#pragma once

#include <limits.h>

#include "formats/base/error.h"
#include "formats/journal/descriptors.h"
#include "formats/journal/entry.h"
#include "formats/journal/layout.h"

struct journal_writer {
    struct kept_descriptor descriptor;
    char path[PATH_MAX];
    uint32_t number; /* among its rank's processes */
    bool is_locked;
    bool is_removed;               /* when it was last used. Writes still succeed then, and only use up the disk */
    bool is_undelivered;           /* written since the last delivery */
    struct journal_header *header; /* NULL until the journal exists */
    bool in_memory, needs_delivery;
    struct journal_header header_in_memory;
    struct memory_ring *memory_rings;
    size_t pending_bytes; /* of entries, which follow the header's whole bytes */
    uint8_t pending[4 * ENTRY_MAX_BYTES];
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

/* Gives one of the header's areas, which must be empty or the earlier totals, a new place of so many bytes. */
bool journal_move_area(struct journal_writer *writer, struct area *area, uint64_t bytes, struct error *error);

/* The segment must have room. */
bool journal_add_to_segment(struct journal_writer *writer, unsigned segment, const uint8_t *frame, size_t size,
                            struct error *error);

/* The area that the next totals go to. */
static inline struct area *journal_earlier_totals(const struct journal_writer *writer) {
    return &writer->header->totals[(writer->header->totals_count + 1) % 2];
}

/* They must have room there. Then it empties the segments that have a bit in the mask. */
bool journal_replace_totals(struct journal_writer *writer, const uint8_t *totals, size_t size, unsigned segments,
                            struct error *error);

void journal_beat(struct journal_writer *writer, struct clock_pair now);

/* Writes what lives in memory to the file. Threads may record meanwhile, but none may empty a ring or hand it over. */
bool journal_save(struct journal_writer *writer, struct error *error);

/* Whether a ring has records that the file lacks, and has got no more since this was last asked. */
bool journal_has_stalled(struct journal_writer *writer);

/* Directly after a save: the descriptor, if it has writes that are still on this node; else -1. With `on_any_disk`,
 * also if a local disk has yet to store them. */
int journal_prepare_delivery(struct journal_writer *writer, bool on_any_disk);

/* Waits for the server. Other threads may use the writer meanwhile. */
bool journal_deliver(const struct journal_writer *writer, int descriptor, struct error *error);

/* After an exit, no further save is certain. So this then gives a mapped ring in place of one in memory, if the file
 * system can. Otherwise it gives the same ring. No other thread may be using the ring. */
struct ring *journal_settle_ring(struct journal_writer *writer, struct ring *ring);

/* Says how recording ended. The first call counts. Records may still follow an exit. */
void journal_end(struct journal_writer *writer, enum journal_state state, struct clock_pair now, int64_t exit_status);

/* Takes back an exit that did not happen. */
void journal_resume(struct journal_writer *writer);

/* Lets go of the file without a change to it. `mapped` is false in a forked child, which has no mappings. */
void journal_release(struct journal_writer *writer, bool mapped);
