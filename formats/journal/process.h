/* A snapshot of one process's journal: its definitions, where its frames are, and what its rings held. The process
 * may be running; the snapshot is consistent and changes only when it is renewed. */
#pragma once

#include "formats/base/byte_list.h"
#include "formats/base/error.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/journal/entry.h"
#include "formats/journal/layout.h"
#include "formats/model/definitions.h"

/* A process on another host counts as alive until its heartbeat is so much older than its period of saving. */
enum { SILENCE_OF_THE_DEAD_S = 5 };

struct frame_place {
    uint64_t offset, first_slot;
    uint32_t bytes;
    uint16_t slot_count;
    bool is_in_tail; /* a process that lives may write over it */
    bool is_copied;  /* for that reason. `offset` is then among the process's totals */
};

struct journal_thread {
    char *name;
    VECTOR(struct frame_place) frames; /* in the order of their slots */
    struct totals_numbers totals;      /* all zeroes if it has none */
    size_t totals_offset;              /* of their first frame, among the process's */
    uint8_t *ring;                     /* the records that were only in the ring, as one more frame; or NULL */
    uint64_t ring_first_slot, slots_in_frames;
    uint32_t ring_slots, settled_ring_slots; /* all, and those before any that the thread may still change */
    uint64_t serial, system_id;
    struct sample_source source; /* it has a name if this is no thread, but the samples of one */
    bool has_ring;               /* it had not ended */
    bool is_vacant;              /* it had, but its ring waited for another thread to share the track */
};

struct journal_communicator {
    struct communicator_numbers numbers;
    char *name;
};

struct journal_resource {
    struct resource_numbers numbers;
    char *name;
};

struct journal_object {
    char *identity, *path;
};

struct journal_function {
    uint32_t region, object; /* an id, and an index */
    uint64_t offset;
    bool is_named;
    uint32_t distinction;
    char *origin; /* NULL until it is named. See formats/symbols/origins.h */
};

struct journal_node {
    uint32_t parent; /* an index, or NONE */
    uint32_t object; /* an id, or 0 */
    uint64_t offset;
    char *function;              /* of Python's; see ENTRY_NODE. Else NULL */
    uint32_t first_frame, depth; /* once it is named (namer.h). The depth counts inlined functions too */
};

struct journal_schedule {
    struct schedule schedule; /* with all its readings, and without its affinity */
    struct schedule_numbers last;
    size_t known_count;      /* of its readings, up to the last that has the time in the queue */
    struct names cpu_lists;  /* its affinities. Their kind is their number of cores */
    VECTOR(uint64_t) ran_us; /* with each of those */
    uint32_t affinity;       /* the latest */
};

struct journal_placement {
    char *cpus, *launcher, *binding; /* NULL if the journal has no placement */
    struct cores_numbers cores;
    struct usage_numbers usage; /* the latest */
    VECTOR(struct journal_schedule) schedules;
    struct map places; /* among those, by their numbers */
};

/* A process, or in version 1 the folder of a rank's processes. */
struct journal_file {
    uint32_t rank;   /* the launcher's */
    uint32_t number; /* NONE for a folder */
};

/* Only in version 1 are these different files. */
enum journal_part { PART_RINGS, PART_FRAMES, PART_NAMES, PART_COUNT };

struct journal_process {
    struct journal_file file;
    char *base; /* the path of its files, without their suffixes */
    char *paths[PART_COUNT];
    struct journal_header header;
    struct process_numbers numbers;
    struct world_numbers world; /* the size is 0 before MPI_Init has returned */
    struct clock_pair last_beat;
    char *host, *program, *command;
    bool alive;
    bool is_dismissed;           /* its program ended it on purpose. The header then says that it exited */
    uint32_t signal;             /* that killed it, or 0 if none is known */
    bool lost_slots, lost_names; /* `damage` says where the first of them went */
    struct error damage;
    const char *damaged_path;              /* NULL if it has no damage */
    uint64_t most_threads;                 /* that files of their sizes could have */
    uint64_t most_lost_entries;            /* that the damaged bytes of its names could have held */
    VECTOR(struct journal_thread) threads; /* those with records, and then the samples of each */
    VECTOR(uint32_t) places;               /* among those, by the numbers in the files */
    bool is_only_sampled;                  /* or has nothing else but calls of the C library */
    bool is_minor;                         /* see unify_ranks.c */
    /* It is that, beside one of its rank that has records. How it ends is of no concern to the run. */
    bool is_bystander;
    VECTOR(struct region) regions; /* by id; the unused id 0, and those that are lost, have no name */
    VECTOR(struct counter) counters;
    VECTOR(struct journal_communicator) communicators;
    VECTOR(struct journal_resource) resources[RESOURCE_KIND_COUNT];
    VECTOR(struct group) groups; /* of world ranks */
    VECTOR(struct member_numbers) members;
    size_t team_count; /* with ALL_THREADS_TEAM; 0 if it recorded nothing of threads */
    VECTOR(struct clock_offset_numbers) clock_offsets;
    VECTOR(struct journal_object) objects;
    VECTOR(struct journal_function) functions;
    VECTOR(struct journal_node) nodes;
    struct journal_placement placement;
    struct names remarks;                /* their kind is an `enum remark_kind` */
    struct names patterns;               /* their kind is 1 if they have matched */
    size_t tried_functions, named_nodes; /* see namer.h */
    uint64_t read_bytes[PART_COUNT];     /* how much has been taken in */
    VECTOR(uint64_t) ring_offsets;
    VECTOR(uint8_t) totals; /* and after them, the frames that are copied */
    bool lacks_tail;        /* it is written anew faster than it can be read */
    bool has_missed_frame;  /* a cursor could not load one. Any thread may set it */
    bool keeps_entries;
    struct byte_list entries; /* with that, as they are stored */
    /* Of a process that is known only by its description: its stored names, and what the describer has added. */
    const uint8_t *symbols, *note;
    size_t symbols_bytes;
    bool is_followed; /* see `follow` in trace.h */
    bool has_grown;   /* it was renewed. Its communicators, windows, files and nodes then have no place in the trace */
};

struct journal_processes {
    VECTOR(struct journal_process) list;
    VECTOR(struct flaw) unreadable;
    struct error newer; /* of one of those, if a newer spur could read it; else empty */
    bool keeps_entries; /* set it before loading, to describe them or write them anew */
};

struct journal_files {
    VECTOR(struct journal_file) list; /* by rank and number */
};

/* All in the trace's folder. The caller frees the list, even if this fails. */
bool journal_list_files(const char *folder, struct journal_files *files, struct error *error);

/* Those of one rank, without a look at the others. */
struct journal_files journal_find_rank(const char *folder, uint32_t rank);

/* How many of the files from `first` on are of its rank. */
size_t journal_files_of_rank(const struct journal_files *files, size_t first);

/* Adds the processes of all files of one rank. One that was killed before it recorded anything is left out. */
void journal_load_rank(const char *folder, const struct journal_file *files, size_t count,
                       struct journal_processes *processes);

/* How many of them have begun to write. */
size_t journal_count_started(const char *folder, const struct journal_files *files);

/* Whether any has. It opens no file after the first that has. */
bool journal_any_started(const char *folder, const struct journal_files *files);

/* Takes in what the process has written since. False if its files are gone, or it has written new totals. */
bool journal_renew_process(struct journal_process *process);

/* False, naming one, if any of them is alive. */
bool journal_has_ended(const struct journal_processes *processes, struct error *error);

void journal_free_processes(struct journal_processes *processes);
