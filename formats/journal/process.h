/* A snapshot of one process's journal: its definitions, where its frames are, and what its rings held. The process
 * may be running; the snapshot is consistent and changes only when it is renewed. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/journal/entry.h"
#include "formats/journal/layout.h"
#include "formats/model/definitions.h"

/* A process on another host counts as alive until its heartbeat is this old. */
enum { SILENCE_OF_THE_DEAD_S = 5 };

struct frame_place {
    uint64_t offset;
    uint32_t bytes;
};

struct journal_thread {
    char *name;
    VECTOR(struct frame_place) frames;
    uint8_t *tail; /* the records that were only in the ring, as one more frame; or NULL */
    uint64_t tail_first_slot, slots_in_frames;
    uint32_t tail_slots, settled_tail_slots; /* all, and those before any that the thread may still change */
    uint64_t serial, system_id;
    struct sample_source source; /* it has a name if this is no thread, but the samples of one */
    bool has_ring;               /* it had not ended */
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

struct journal_process {
    char *base; /* the path of its files, without their suffixes */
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
    const char *damaged_suffix;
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
    uint64_t frames_bytes, names_bytes;  /* how much of those files has been taken in */
    bool is_followed;                    /* see `follow` in trace.h */
    bool has_grown; /* it was renewed. Its communicators, windows, files and nodes then have no place in the trace */
};

struct journal_processes {
    VECTOR(struct journal_process) list;
    VECTOR(struct flaw) unreadable;
    struct error newer; /* of one of those, if a newer spur could read it; else empty */
};

/* Adds the processes in one TRACE/journal/RANK folder. One that was killed before it recorded anything is left out. */
void journal_load_processes(const char *rank_folder, struct journal_processes *processes);

/* Takes in what the process has written since. False if its files are gone. */
bool journal_renew_process(struct journal_process *process);

/* False, naming one, if any of them is alive. */
bool journal_has_ended(const struct journal_processes *processes, struct error *error);

void journal_free_processes(struct journal_processes *processes);
