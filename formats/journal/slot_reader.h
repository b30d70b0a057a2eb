/* Gives one thread's slots, frame by frame with its totals in their place, and last those that were only in its ring.
 */
#pragma once

#include "formats/base/loose_file.h"
#include "formats/journal/columns.h"
#include "formats/journal/process.h"

/* Start with the first two members and zeroes. */
struct slot_reader {
    const struct journal_process *process;
    uint32_t thread;
    struct loose_file file;
    struct slot_stream slots; /* those that are loaded and still to be read */
    bool is_damaged;          /* its last slots are lost */
    bool has_gap;             /* slots are lost before those that are loaded. The caller clears it */
    bool is_overtaken;        /* the process has written over its next frame, since it was loaded */
    unsigned failures;

    size_t next_frame;
    size_t totals_frames, totals_bytes; /* that it has loaded */
    uint64_t next_slot;                 /* the thread's slots before that frame, or before the ring */
    size_t taken_of_ring;               /* they are passed over when they come again, in the ring or in a frame */
    VECTOR(uint8_t) packed;
    struct frame_coder *coder;
    struct slots *room;
};

/* False if there are no more. It passes over damage. Where the process is followed, more may come later. */
bool slot_reader_load(struct slot_reader *self, struct error *damage);

/* Lets go of its file and its memory. Once all that was loaded is read, it can go on afterwards. */
void slot_reader_release(struct slot_reader *self);
