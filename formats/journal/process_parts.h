/* The parts of a process's snapshot. Damage is noted in the process. */
#pragma once

#include "formats/journal/process.h"

/* process_rings.c */

struct ring_copy {
    uint64_t offset;
    uint32_t index;               /* of its thread */
    struct journal_thread thread; /* only what concerns its ring */
};

struct ring_copies {
    VECTOR(struct ring_copy) list;
    bool lack_writes; /* which a thread held in its folds */
};

struct ring_copies journal_copy_rings(struct journal_process *process, int descriptor);

/* Gives the copies to their threads. No checksum covers a ring's thread, so this comes after the log. */
void journal_place_rings(struct journal_process *process, struct ring_copies copies);

/* process_log.c */

/* It reads on from where it last stopped. */
void journal_read_log(struct journal_process *process, enum journal_part part, int descriptor, uint64_t whole_bytes);

/* Takes the totals and the frames of the tail, in the place of those that it had. */
void journal_read_tail(struct journal_process *process, int descriptor);

/* After all frames are found: puts them in order, and drops those that the totals cover. */
void journal_sort_frames(struct journal_process *process);

/* process_names.c */

/* False if it makes no sense where it stands. The process has a host once it has had its first. */
bool journal_take_entry(struct journal_process *process, const struct entry *entry);
void journal_free_names(struct journal_process *process);

/* process_placement.c */

/* For ENTRY_CORES, ENTRY_SCHEDULE and ENTRY_USAGE. False if it makes no sense where it stands. */
bool journal_add_placement(struct journal_process *process, const struct entry *entry);
/* At the end of MPI_Init. Libraries that it loads bind a thread to one CPU for a while, to time that one's clock. */
void journal_forget_affinities(struct journal_placement *self);
void journal_free_placement(struct journal_placement *self);

/* files.c */

/* The caller frees it. */
char *journal_base_of(const char *folder, struct journal_file file);

/* process.c */

/* It takes over `base`. */
struct journal_process journal_new_process(struct journal_file file, char *base);
void journal_free_process(struct journal_process *process);

/* Adds threads up to `index`. NULL if that is beyond reason. */
struct journal_thread *journal_thread_at(struct journal_process *process, uint64_t index);

/* The recorder numbers rings as they come, so samples would otherwise push the threads' numbers about. */
void journal_put_samples_last(struct journal_process *process);

/* With a cause, that is the message. */
void journal_note_damage(struct journal_process *process, enum journal_part part, uint64_t offset,
                         const struct error *cause);

/* Loads the process of those files, whose `base` it takes over. */
void journal_load_process(struct journal_file file, char *base, struct journal_processes *processes);

/* Whether the file has more than a process leaves that has recorded nothing. */
bool journal_has_started(const struct journal_header *header, uint64_t file_bytes);
