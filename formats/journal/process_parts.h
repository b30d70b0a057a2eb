/* The parts of a process's snapshot, one for each of its files. Damage is noted in the process. */
#pragma once

#include "formats/journal/process.h"

struct ring_copy {
    uint64_t offset;
    uint32_t index;               /* of its thread */
    struct journal_thread thread; /* only what concerns its tail */
};

struct ring_copies {
    VECTOR(struct ring_copy) list;
    bool lack_writes; /* which a thread held in its folds */
};

struct ring_copies journal_copy_rings(struct journal_process *process, int descriptor);

/* Gives the copies to their threads. A ring has no checksum, so this comes after the files that say which there are. */
void journal_place_rings(struct journal_process *process, struct ring_copies copies);

/* These two read on from where they last stopped. */
void journal_index_frames(struct journal_process *process, uint64_t whole_bytes);

/* Fails only if the process itself cannot be identified. */
bool journal_load_names(struct journal_process *process, uint64_t whole_bytes, struct error *error);
void journal_free_names(struct journal_process *process);

/* For ENTRY_CORES, ENTRY_SCHEDULE and ENTRY_USAGE. False if it makes no sense where it stands. */
bool journal_add_placement(struct journal_process *process, const struct entry *entry);
/* At the end of MPI_Init. Libraries that it loads bind a thread to one CPU for a while, to time that one's clock. */
void journal_forget_affinities(struct journal_placement *self);
void journal_free_placement(struct journal_placement *self);

/* Adds threads up to `index`. NULL if that is beyond reason. */
struct journal_thread *journal_thread_at(struct journal_process *process, uint64_t index);

/* With a cause, that is the message. */
void journal_note_damage(struct journal_process *process, const char *suffix, uint64_t offset,
                         const struct error *cause);
