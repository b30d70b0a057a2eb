/* A snapshot of one process's journal: its definitions, where its frames are, and what its rings held. The process
 * may be running; the snapshot is consistent and does not change afterwards. */
#pragma once

#include "formats/base/error.h"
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
    bool has_ring; /* it had not ended */
};

struct journal_communicator {
    struct communicator_numbers numbers;
    char *name;
};

struct journal_resource {
    struct resource_numbers numbers;
    char *name;
};

struct journal_process {
    char *base; /* the path of its files, without their suffixes */
    struct journal_header header;
    struct process_numbers numbers;
    struct world_numbers world; /* the size is 0 before MPI_Init has returned */
    struct clock_pair last_beat;
    char *host, *program, *command;
    bool alive;
    bool damaged; /* some of its records or definitions are lost, as `damage` says */
    struct error damage;
    VECTOR(struct journal_thread) threads;
    VECTOR(struct region) regions; /* by id; the unused id 0 has no name */
    VECTOR(struct counter) counters;
    VECTOR(struct journal_communicator) communicators;
    VECTOR(struct journal_resource) resources[RESOURCE_KIND_COUNT];
    VECTOR(struct clock_offset_numbers) clock_offsets;
};

struct journal_processes {
    VECTOR(struct journal_process) list;
};

/* Adds the processes in one TRACE/journal/RANK folder. One that was killed before it recorded anything is left out. */
bool journal_load_processes(const char *rank_folder, struct journal_processes *processes, struct error *error);

/* False, naming one, if any of them is alive. */
bool journal_has_ended(const struct journal_processes *processes, struct error *error);

void journal_free_processes(struct journal_processes *processes);
