/* An entry of a process's log: a kind, some numbers and a text, with a size and a checksum in front.
 * Readers skip kinds that they do not know, and take numbers that are absent as 0. Add kinds and numbers at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum entry_kind {
    ENTRY_PROCESS,           /* always the first; text: the host */
    ENTRY_COMMAND,           /* text: the arguments, each ended by a zero byte */
    ENTRY_THREAD,            /* text: its name */
    ENTRY_REGION,            /* text: its name */
    ENTRY_WORLD,             /* after MPI_Init */
    ENTRY_COMMUNICATOR,      /* text: its name */
    ENTRY_COMMUNICATOR_NAME, /* text: a new name */
    ENTRY_CLOCK_OFFSET,
    ENTRY_RESOURCE, /* text: its name */
    ENTRY_COUNTER,  /* text: its name, a zero byte, and its unit */
    ENTRY_OBJECT,   /* a program or library. text: its identity (identity.h), a zero byte, and its path */
    ENTRY_SERIAL,   /* of a thread with records, while sampling is on */
    ENTRY_SAMPLES,  /* that "thread" holds the samples of the one with the serial number. text: their source */
    ENTRY_NODE, /* text: none, or the name of a Python function. The object is then its file, and the offset its line */
    ENTRY_FRAME,     /* only in NAME.symbols. text: a function, its source file and its origin, between zero bytes */
    ENTRY_UNSEEN,    /* calls that pass spur by. text: a sentence that says which, and what to do */
    ENTRY_PATTERN,   /* of --include or --exclude, at the start and again at its first match. text: the pattern */
    ENTRY_NOTE,      /* text: a sentence on what the call paths lack */
    ENTRY_MEMBER,    /* of a team of OpenMP threads */
    ENTRY_GROUP,     /* text: some of its members, as world ranks of 4 bytes. Further entries have the rest */
    ENTRY_CORES,     /* text: the CPUs of its cpuset, its launcher and its binding (placement.h), between zero bytes */
    ENTRY_SCHEDULE,  /* a reading of a thread. text: its affinity, where that is new */
    ENTRY_USAGE,     /* ends a reading of all threads. Those without an entry since the last have not run */
    ENTRY_UNSEEN_IO, /* text: a sentence on the I/O that passes spur by */
    ENTRY_AREA,      /* the log goes on behind so many bytes */
    ENTRY_TOTALS,    /* only among the totals */
};

enum { ENTRY_MAX_NUMBERS = 16, ENTRY_MAX_TEXT_BYTES = 16384, ENTRY_MAX_BYTES = ENTRY_MAX_TEXT_BYTES + 256 };

struct process_numbers {
    uint64_t pid;
    uint64_t clock_domain; /* equal where processes read the very same clock */
    uint64_t start_ticks, start_monotonic_ns, start_unix_ns;
    uint64_t job;                          /* as the launcher names it */
    uint64_t launcher_rank, launcher_size; /* the size is 0 if no launcher gave it */
    uint64_t dropped_bits;                 /* so many of the lowest count as 0 in the times of its slots */
    uint64_t record_milliticks;            /* what storing one timed slot took at its start; 0 if that is not known */
    uint64_t is_forked; /* it runs its parent's program, and begins in the events and stages that were open there */
    uint64_t has_rings_in_memory; /* so that a kill loses its latest records */
};

enum { MOST_DROPPED_BITS = 32 };

static inline uint64_t time_mask_of(const struct process_numbers *process) {
    return UINT64_MAX << (process->dropped_bits <= MOST_DROPPED_BITS ? process->dropped_bits : 0);
}

struct thread_numbers {
    uint64_t index; /* the main thread is 0 */
    uint64_t system_id;
};

/* Regions count from 1, so that a handle that was never set names nothing. */
struct region_numbers {
    uint64_t id, kind, role;
    uint64_t object, offset; /* of a compiled function, whose name is then only a stand-in. Objects count from 1 */
    uint64_t distinction;    /* only in NAME.symbols, where a zero byte and the origin follow the name (origins.h) */
};

struct world_numbers {
    uint64_t rank, size;
};

enum communicator_form { FORM_INTRA, FORM_SELF, FORM_INTER_FIRST, FORM_INTER_SECOND };

/* Each member stores only its own place. The reader puts the member list together, so storage stays linear. */
struct communicator_numbers {
    uint64_t id;       /* counts from 0 in each process */
    uint64_t identity; /* the same on all members */
    uint64_t form;
    uint64_t rank, size, remote_size;
    uint64_t parent;  /* the id plus 1, or 0 */
    uint64_t is_copy; /* it has its parent's members, of which only some may say so */
};

/* The partners of a one-sided epoch. */
struct group_numbers {
    uint64_t id;    /* counts from 0 in each process */
    uint64_t first; /* how many members the entries before had */
};

/* A team stands for one list of threads, and each stores only its own place. The first forks the others. */
struct member_numbers {
    uint64_t team;   /* counts from 1 in each process */
    uint64_t number; /* in the team */
    uint64_t thread; /* its index */
};

/* One instant, as this process's clock and another host's read it. */
struct clock_offset_numbers {
    uint64_t own_ticks, reference_ticks;
    uint64_t reference_domain; /* the `clock_domain` of the other clock */
    uint64_t round_trip_ticks; /* of the exchange that found it, which bounds its error */
};

struct resource_numbers {
    uint64_t kind;
    uint64_t id;           /* counts from 0 in each process, for each kind */
    uint64_t communicator; /* its id, or NONE for a file that is not MPI's */
    uint64_t identity;     /* the same on all members */
};

/* Counters count from 1 in each process, after flops. */
struct counter_numbers {
    uint64_t id, mode;
};

/* Serial numbers count the sampled threads, which need not have records of their own. */
enum { MAIN_THREAD_SERIAL = 1 };

struct serial_numbers {
    uint64_t index, serial;
    uint64_t period, counts_time; /* of a source */
};

/* The offsets in no object. */
enum { UNKNOWN_CODE_OFFSET, CUT_STACK_OFFSET };

/* An address in the tree of call paths. In a caller it lies within the instruction that calls. */
struct node_numbers {
    uint64_t id;             /* counts from 0 */
    uint64_t parent;         /* its id plus 1, or 0 */
    uint64_t object, offset; /* the object is 0 for none */
};

struct frame_numbers {
    uint64_t object, offset, line;
    uint64_t is_last;     /* no further function is inlined there */
    uint64_t distinction; /* see origins.h */
};

/* formats/model/placement.h says what the numbers of these three mean. */
struct cores_numbers {
    uint64_t core_count, given_core_count, quota_millicpus;
};

struct schedule_numbers {
    uint64_t number; /* counts from 1 in each process */
    uint64_t at_us, time_us, ran_us;
    uint64_t queued_us; /* plus 1; 0 if it is not known */
    uint64_t thread;    /* its index plus 1, or 0 */
    uint64_t has_ended;
    uint64_t system_id, is_of_runtime, core_count; /* in its first entry, and with an affinity */
    uint64_t summed_count;                         /* of short threads; 0 for a single thread */
};

struct usage_numbers {
    uint64_t at_us, ran_us, peak_bytes;
};

/* The room that is left for the entry of an area. A ring begins with the next page. */
enum { AREA_ENTRY_BYTES = 32 };

struct area_numbers {
    uint64_t bytes;      /* from the start of its entry */
    uint64_t ring_bytes; /* the last so many of those are a ring; or 0 */
};

/* So many frames follow. They stand for the thread's slots from the first number up to the second. */
struct totals_numbers {
    uint64_t thread, frame_count;
    uint64_t from_slot, to_slot;
    uint64_t from_ticks, to_ticks; /* the latter is UINT64_MAX where no detail follows, by the user's wish */
};

struct entry {
    uint64_t kind;
    union {
        uint64_t numbers[ENTRY_MAX_NUMBERS];
        struct process_numbers process;
        struct thread_numbers thread;
        struct region_numbers region;
        struct counter_numbers counter;
        uint64_t object_id;
        uint64_t has_matched; /* of a pattern */
        struct serial_numbers serial;
        struct node_numbers node;
        struct frame_numbers frame;
        struct world_numbers world;
        struct resource_numbers resource;
        struct clock_offset_numbers clock_offset;
        struct communicator_numbers communicator;
        struct member_numbers member;
        struct group_numbers group;
        struct cores_numbers cores;
        struct schedule_numbers schedule;
        struct usage_numbers usage;
        struct area_numbers area;
        struct totals_numbers totals;
    };
    const char *text; /* borrowed; not ended by a zero byte */
    size_t text_bytes;
};

/* Writes at most ENTRY_MAX_BYTES and gives their number. A longer text is cut. */
size_t entry_encode(const struct entry *entry, uint8_t *bytes);

/* Reads the entry at `*at` and moves past it. False if it is cut short or damaged. */
bool entry_decode(const uint8_t **at, const uint8_t *end, struct entry *entry);

/* Whether what stands there has the size of an entry. Only then does entry_decode spend time on a checksum. */
bool entry_may_begin(const uint8_t *at, const uint8_t *end);
