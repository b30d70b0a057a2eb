/* One thing that happened on one location. Every source of records gives this form, and every pass reads it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Which fields of a record have a meaning. */
enum record_field {
    FIELD_REGION = 1 << 0,
    FIELD_COMMUNICATOR = 1 << 1,
    FIELD_MESSAGE = 1 << 2,    /* peer, tag, bytes */
    FIELD_COLLECTIVE = 1 << 3, /* code (the operation), peer (the root), bytes, bytes_received */
    FIELD_REQUEST = 1 << 4,
    FIELD_WINDOW = 1 << 5,    /* resource */
    FIELD_FILE = 1 << 6,      /* resource */
    FIELD_TARGET = 1 << 7,    /* peer: a rank in the communicator, or NONE for all */
    FIELD_BYTES = 1 << 8,     /* bytes */
    FIELD_RECEIVED = 1 << 9,  /* bytes_received */
    FIELD_MODE = 1 << 10,     /* code, as the kind says */
    FIELD_ENVELOPE = 1 << 11, /* peer, tag: either may be NONE for any */
    FIELD_COUNT = 1 << 12,    /* count */
    FIELD_TEAM = 1 << 13,     /* team */
    FIELD_OBJECT = 1 << 14,   /* object */
    FIELD_THREAD = 1 << 15,   /* peer: a thread's system id, or 0 if it is not known */
    FIELD_GROUP = 1 << 16,    /* group */
};

/* X(name, text, fields) */
#define RECORD_KINDS(X)                                                                                                \
    X(ENTER, "enter", FIELD_REGION)                                                                                    \
    X(LEAVE, "leave", FIELD_REGION)                                                                                    \
    X(COUNTER, "counter", 0) /* counter, value */                                                                      \
    X(SETTING, "setting", 0) /* counter, value, subject: a level that belongs to an event or stage */                  \
    X(SEND, "send", FIELD_COMMUNICATOR | FIELD_MESSAGE)                                                                \
    X(RECV, "recv", FIELD_COMMUNICATOR | FIELD_MESSAGE)                                                                \
    X(ISEND, "isend", FIELD_COMMUNICATOR | FIELD_MESSAGE | FIELD_REQUEST)                                              \
    X(ISEND_DONE, "isend_done", FIELD_REQUEST)                                                                         \
    X(IRECV, "irecv", FIELD_REQUEST)                                                                                   \
    X(IRECV_DONE, "irecv_done", FIELD_COMMUNICATOR | FIELD_MESSAGE | FIELD_REQUEST)                                    \
    X(CANCELLED, "cancelled", FIELD_REQUEST)                                                                           \
    X(COLLECTIVE, "collective", 0)                                                                                     \
    X(COLLECTIVE_DONE, "collective_done", FIELD_COMMUNICATOR | FIELD_COLLECTIVE)                                       \
    X(ICOLLECTIVE, "icollective", FIELD_REQUEST)                                                                       \
    X(ICOLLECTIVE_DONE, "icollective_done", FIELD_COMMUNICATOR | FIELD_COLLECTIVE | FIELD_REQUEST)                     \
    X(PROBED, "probed", FIELD_COMMUNICATOR | FIELD_ENVELOPE) /* the message that a blocking probe found */             \
    X(SOURCE, "source", FIELD_COMMUNICATOR | FIELD_TARGET)   /* a rank that neighbourhood collectives receive from */  \
    X(AWAITS_RECV, "awaits_recv", FIELD_COMMUNICATOR | FIELD_ENVELOPE | FIELD_REQUEST) /* see below */                 \
    X(AWAITS_SEND, "awaits_send", FIELD_COMMUNICATOR | FIELD_ENVELOPE | FIELD_REQUEST)                                 \
    X(AWAITS_COLLECTIVE, "awaits_collective", FIELD_COMMUNICATOR | FIELD_COLLECTIVE)                                   \
    X(AWAITS_ICOLLECTIVE, "awaits_icollective", FIELD_COMMUNICATOR | FIELD_COLLECTIVE | FIELD_REQUEST)                 \
    X(AWAITS_FENCE, "awaits_fence", FIELD_WINDOW)                                                                      \
    X(AWAITS_OTHER, "awaits_other", 0) /* requests that spur cannot describe */                                        \
    X(OPEN_RECV, "open_recv", FIELD_COMMUNICATOR | FIELD_ENVELOPE | FIELD_REQUEST)                                     \
    X(OPEN_ICOLLECTIVE, "open_icollective", FIELD_COMMUNICATOR | FIELD_COLLECTIVE | FIELD_REQUEST)                     \
    X(SKIPPED_SENDS, "skipped_sends", FIELD_COMMUNICATOR | FIELD_ENVELOPE | FIELD_COUNT) /* see below */               \
    X(SKIPPED_RECVS, "skipped_recvs", FIELD_COMMUNICATOR | FIELD_ENVELOPE | FIELD_COUNT)                               \
    X(SKIPPED_COLLECTIVES, "skipped_collectives", FIELD_COMMUNICATOR | FIELD_COUNT)                                    \
    X(SKIPPED_ICOLLECTIVES, "skipped_icollectives", FIELD_COMMUNICATOR | FIELD_COUNT)                                  \
    X(SKIPPED_FENCES, "skipped_fences", FIELD_WINDOW | FIELD_COUNT)                                                    \
    X(SKIPPED_IRECV, "skipped_irecv", FIELD_REQUEST)                                                                   \
    X(SKIPPED_ICOLLECTIVE, "skipped_icollective", FIELD_REQUEST)                                                       \
    X(POLLS, "polls", 0)         /* see below */                                                                       \
    X(THROTTLED, "throttled", 0) /* region, calls; code: 1 for calls within one of its own */                          \
    X(SAMPLE, "sample", 0)       /* context, source, unwind_distance */                                                \
    X(WINDOW_CREATE, "window_create", FIELD_WINDOW)                                                                    \
    X(WINDOW_FREE, "window_free", FIELD_WINDOW)                                                                        \
    X(FENCE, "fence", 0)                                                                                               \
    X(FENCE_DONE, "fence_done", FIELD_WINDOW | FIELD_MODE)    /* OTF2's collective operation */                        \
    X(LOCK, "lock", FIELD_WINDOW | FIELD_TARGET | FIELD_MODE) /* enum lock_mode */                                     \
    X(UNLOCK, "unlock", FIELD_WINDOW | FIELD_TARGET)                                                                   \
    X(PUT, "put", FIELD_WINDOW | FIELD_TARGET | FIELD_BYTES | FIELD_REQUEST)                                           \
    X(GET, "get", FIELD_WINDOW | FIELD_TARGET | FIELD_BYTES | FIELD_REQUEST)                                           \
    X(ATOMIC, "atomic", FIELD_WINDOW | FIELD_TARGET | FIELD_BYTES | FIELD_RECEIVED | FIELD_MODE | FIELD_REQUEST)       \
    X(ACCESS_DONE, "access_done", FIELD_WINDOW | FIELD_REQUEST) /* of all accesses with that id */                     \
    X(FILE_OPEN, "file_open", FIELD_FILE | FIELD_MODE)          /* enum file_mode */                                   \
    X(FILE_CLOSE, "file_close", FIELD_FILE)                                                                            \
    X(IO, "io", FIELD_FILE | FIELD_BYTES | FIELD_MODE | FIELD_REQUEST) /* enum io_mode */                              \
    X(IO_DONE, "io_done", FIELD_FILE | FIELD_BYTES | FIELD_REQUEST)                                                    \
    X(FORK, "fork", FIELD_COUNT) /* of a team of so many threads. For the kinds of threads, see below */               \
    X(JOIN, "join", 0)                                                                                                 \
    X(TEAM_BEGIN, "team_begin", FIELD_TEAM)                                                                            \
    X(TEAM_END, "team_end", FIELD_TEAM)                                                                                \
    X(ACQUIRE, "acquire", FIELD_OBJECT | FIELD_MODE) /* an `enum region_kind`; order */                                \
    X(RELEASE, "release", FIELD_OBJECT | FIELD_MODE)                                                                   \
    X(TASK_CREATE, "task_create", FIELD_TEAM | FIELD_OBJECT)                                                           \
    X(TASK_SWITCH, "task_switch", FIELD_TEAM | FIELD_OBJECT)                                                           \
    X(TASK_COMPLETE, "task_complete", FIELD_TEAM | FIELD_OBJECT)                                                       \
    X(THREAD_CREATE, "thread_create", FIELD_TEAM | FIELD_OBJECT)                                                       \
    X(THREAD_BEGIN, "thread_begin", FIELD_TEAM | FIELD_OBJECT)                                                         \
    X(THREAD_END, "thread_end", FIELD_TEAM | FIELD_OBJECT)                                                             \
    X(THREAD_JOINED, "thread_joined", FIELD_TEAM | FIELD_OBJECT)                                                       \
    X(BLOCKED, "blocked", FIELD_OBJECT | FIELD_MODE | FIELD_THREAD) /* enum blocker */                                 \
    X(SIGNAL, "signal", FIELD_OBJECT)                                                                                  \
    X(WOKEN, "woken", FIELD_OBJECT)                                                                                    \
    X(WAITED, "waited", FIELD_COUNT | FIELD_THREAD) /* ticks */                                                        \
    X(FOLD, "fold", 0)                              /* see below */                                                    \
    X(FLUSH, "flush", 0)                            /* end_ticks: the thread lost this time to the recorder */         \
    X(PROGRAM_BEGIN, "program_begin", 0)                                                                               \
    X(PROGRAM_END, "program_end", 0) /* exit_status */                                                                 \
    X(MISUSE, "misuse", 0)           /* code: an `enum misuse` */                                                      \
    X(CUT, "cut", 0)     /* code: an `enum cut`; signal. The location's last record; the thread lived on */            \
    X(GAP, "gap", 0)     /* records are lost here. See gaps.h */                                                       \
    X(OTHER, "other", 0) /* code: the source's own number for a kind that spur does not analyse */                     \
    X(GROUP_SYNC, "group_sync", FIELD_WINDOW | FIELD_GROUP | FIELD_MODE) /* enum sync_level */                         \
    X(METADATA, "metadata", FIELD_FILE | FIELD_MODE)                     /* enum metadata_operation */                 \
    X(TALLY, "tally", 0)                                                 /* code, detail: see tallies.h */

enum record_kind {
#define X(name, text, fields) RECORD_##name,
    RECORD_KINDS(X)
#undef X
        RECORD_KIND_COUNT
};

/* The numbers of the following enums are stored in traces. Add at the end only. */

/* Why a location's records stop before its thread did. */
enum cut { CUT_KILLED, CUT_RUNNING, CUT_STOPPED, CUT_DAMAGED, CUT_SIZE_LIMIT, CUT_COUNT };

/* A call of spur's API that made no sense, and was ignored. */
enum misuse {
    MISUSE_BAD_HANDLE,
    MISUSE_POP_WITHOUT_PUSH,
    MISUSE_BAD_FLOPS,
    MISUSE_BAD_VALUE,
    MISUSE_RESUME_WITHOUT_PAUSE,
    MISUSE_PETSC_EVENT_OPEN,
    MISUSE_COUNT
};

/* What a thread is about to wait for. */
enum blocker { BLOCKER_LOCK, BLOCKER_SIGNAL, BLOCKER_THREAD, BLOCKER_BARRIER, BLOCKER_COUNT };

/* What a call does to a file, besides moving its data, syncing it and closing it. */
enum metadata_operation {
    METADATA_OPEN,
    METADATA_STAT,
    METADATA_SEEK,
    METADATA_DELETE,
    METADATA_OTHER,
    METADATA_COUNT
};

/* Reads and writes are told apart by their bytes: below 256, 4 KiB, 64 KiB, 1 MiB and 16 MiB, and the rest. */
enum { IO_SIZE_CLASSES = 6 };

static inline unsigned io_size_class(uint64_t bytes) {
    unsigned size_class = (unsigned)(63 - __builtin_clzll(bytes | 16)) / 4 - 1;
    return size_class < IO_SIZE_CLASSES ? size_class : IO_SIZE_CLASSES - 1;
}

/* These have OTF2's numbers. An io_mode is one of the first three, with OTF2's operation flags above them. So is a
 * file_mode, with a flag for OTF2's two by which each write waits for the disk. */
enum lock_mode { LOCK_MODE_EXCLUSIVE, LOCK_MODE_SHARED };
enum sync_level { SYNC_PROCESSES = 1 << 0, SYNC_MEMORY = 1 << 1 };
enum atomic_mode { ATOMIC_ACCUMULATE = 0, ATOMIC_COMPARE_AND_SWAP = 3, ATOMIC_FETCH_AND_ACCUMULATE = 7 };
enum file_mode { FILE_READ_ONLY, FILE_WRITE_ONLY, FILE_READ_WRITE, FILE_SYNCHRONOUS = 1 << 3 };
enum io_mode { IO_READ, IO_WRITE, IO_FLUSH, IO_NON_BLOCKING = 1 << 2, IO_COLLECTIVE = 1 << 3 };

/* Who waits for whom in a collective operation. */
enum collective_shape { SHAPE_BARRIER, SHAPE_ALL_TO_ALL, SHAPE_ROOT_TO_ALL, SHAPE_ALL_TO_ROOT, SHAPE_PREFIX };

/* X(name, text, shape, reduces), numbered as in OTF2. OTF2's higher numbers create and destroy handles. */
#define COLLECTIVES(X)                                                                                                 \
    X(BARRIER, "barrier", SHAPE_BARRIER, false)                                                                        \
    X(BCAST, "bcast", SHAPE_ROOT_TO_ALL, false)                                                                        \
    X(GATHER, "gather", SHAPE_ALL_TO_ROOT, false)                                                                      \
    X(GATHERV, "gatherv", SHAPE_ALL_TO_ROOT, false)                                                                    \
    X(SCATTER, "scatter", SHAPE_ROOT_TO_ALL, false)                                                                    \
    X(SCATTERV, "scatterv", SHAPE_ROOT_TO_ALL, false)                                                                  \
    X(ALLGATHER, "allgather", SHAPE_ALL_TO_ALL, false)                                                                 \
    X(ALLGATHERV, "allgatherv", SHAPE_ALL_TO_ALL, false)                                                               \
    X(ALLTOALL, "alltoall", SHAPE_ALL_TO_ALL, false)                                                                   \
    X(ALLTOALLV, "alltoallv", SHAPE_ALL_TO_ALL, false)                                                                 \
    X(ALLTOALLW, "alltoallw", SHAPE_ALL_TO_ALL, false)                                                                 \
    X(ALLREDUCE, "allreduce", SHAPE_ALL_TO_ALL, true)                                                                  \
    X(REDUCE, "reduce", SHAPE_ALL_TO_ROOT, true)                                                                       \
    X(REDUCE_SCATTER, "reduce_scatter", SHAPE_ALL_TO_ALL, true)                                                        \
    X(SCAN, "scan", SHAPE_PREFIX, true)                                                                                \
    X(EXSCAN, "exscan", SHAPE_PREFIX, true)                                                                            \
    X(REDUCE_SCATTER_BLOCK, "reduce_scatter_block", SHAPE_ALL_TO_ALL, true)

enum collective {
#define X(name, text, shape, reduces) COLLECTIVE_##name,
    COLLECTIVES(X)
#undef X
        COLLECTIVE_COUNT
};

/* Added to a collective that reaches only each rank's neighbours in the communicator's topology. */
enum { COLLECTIVE_NEIGHBOURS = 0x80 };

/* OTF2's operations of a call that makes a communicator, a window or a file, and of one that frees it. */
enum { COLLECTIVE_CREATE_HANDLE = COLLECTIVE_COUNT, COLLECTIVE_DESTROY_HANDLE };

enum { SEND_SYNCHRONOUS = 1 };

/* Roots that are no rank. The last two are MPI_ROOT and MPI_PROC_NULL on an inter-communicator. */
#define ROOT_NONE UINT32_MAX
#define ROOT_SELF (UINT32_MAX - 1)
#define ROOT_IN_OWN_GROUP (UINT32_MAX - 2)

#define EXIT_STATUS_UNKNOWN INT64_MIN

/* Only the fields that the kind names are set.
 *
 * POLLS says that the instance entered next stands for `calls` calls that found nothing, and lasts as long as they did
 * together. If there are several, `squared_ticks`, `shortest_ticks` and `longest_ticks` are of their times.
 *
 * FOLD says the same of any instance, which may hold others. They lie end to end from the start of the first.
 *
 * A call on a file has IO and then IO_DONE, which gives the bytes that were moved; or FILE_CLOSE; or METADATA, which
 * FILE_OPEN follows where an open succeeds. In a fold they stand for all of its calls, whose sizes are of one class.
 * Other tools have no METADATA but for seeks and deletions, and their calls on files may lie within each other.
 *
 * GROUP_SYNC lies in a call that opens or closes an epoch of one-sided access, and names its partners.
 *
 * THROTTLED counts calls that were not timed. They lie between the records before and after it.
 *
 * The AWAITS kinds come only in a call that never returned, and say what it was waiting for. They have no sizes.
 * The OPEN kinds come just before a cut, and describe the requests that the thread started and did not complete.
 *
 * The SKIPPED kinds keep the places of operations that a pause left out, so that later ones still pair up. The first
 * five stand for `count` whole operations. The last two start a request whose end is recorded as usual.
 *
 * The kinds of threads are OTF2's, up to THREAD_JOINED. An `object` is known only within its process. It is a lock, in
 * 32 bits; a task, as its creator's number in the team above a count from 1, or 0 there for the thread's own; a thread;
 * a condition variable or semaphore; or a barrier. RELEASE and SIGNAL come before the deed, and ACQUIRE and WOKEN after
 * it, within the call that waited. BLOCKED follows that call's Enter, with the lock's holder. A barrier without it is
 * the innermost team's. WAITED lies in a folded call, and gives its waits' total and the thread that ended most of
 * them.
 *
 * The `code` of an ISEND is SEND_SYNCHRONOUS where only that says so: in a persistent request. */
struct record {
    uint64_t time_ticks;
    uint8_t kind;
    uint8_t code; /* in a COUNTER: its place among the values that one stored record holds */
    union {       /* indexes into the definitions */
        uint32_t region;
        uint32_t communicator; /* NONE if it is not known */
        uint32_t counter;
        uint32_t context;
        uint32_t team;     /* of its rank, which need not have it; or NONE */
        uint32_t resource; /* a window or a file; NONE if it is not known */
    };
    union {
        uint32_t peer;    /* a rank in the communicator */
        uint32_t group;   /* an index into the definitions, or NONE */
        uint32_t callers; /* of an ENTER: a calling context plus 1, or 0 if they are not known */
        uint32_t subject; /* a region, or NONE */
        uint32_t shortest_ticks;
        uint32_t source;
        uint32_t detail; /* of a TALLY */
        uint32_t signal; /* that killed the process, or 0 if it is not known */
    };
    union {
        uint32_t tag;
        uint32_t order; /* counts the acquisitions of a lock */
        uint32_t longest_ticks;
        uint32_t unwind_distance; /* 1, and the contexts that the sample before did not have. Only writers need it */
    };
    union {
        uint64_t bytes;
        uint64_t calls;
        uint64_t end_ticks;
        int64_t exit_status;
        double value;
    };
    union {
        uint64_t bytes_received;
        uint64_t squared_ticks;
    };
    union {
        uint64_t request; /* unique among the rank's unfinished requests */
        uint64_t count;   /* of operations: at most MOST_SKIPPED_AT_ONCE */
        uint64_t object;
    };
};

/* The kinds from PROBED to SKIPPED_ICOLLECTIVE, for which OTF2 has no events. Traces store their places in that run. */
enum { FIRST_ENVELOPE_KIND = RECORD_PROBED, ENVELOPE_KIND_COUNT = RECORD_SKIPPED_ICOLLECTIVE - RECORD_PROBED + 1 };

static inline bool is_envelope_kind(unsigned kind) {
    return kind - FIRST_ENVELOPE_KIND < ENVELOPE_KIND_COUNT;
}

/* OTF2 has no events for the last of the kinds of threads either. */
enum { FIRST_THREAD_NOTE = RECORD_BLOCKED, THREAD_NOTE_COUNT = RECORD_WAITED - RECORD_BLOCKED + 1 };

static inline bool is_thread_kind(unsigned kind) {
    return kind >= RECORD_FORK && kind <= RECORD_WAITED;
}

/* What a collective that is done has sent. Another tool may leave that undefined. */
static inline uint64_t collective_bytes_of(const struct record *record) {
    return record->bytes == UINT64_MAX ? 0 : record->bytes;
}

/* So that a damaged count cannot ask for absurd amounts of memory. */
enum { MOST_SKIPPED_AT_ONCE = 4096 };

static inline bool is_skipped_kind(unsigned kind) {
    return kind >= RECORD_SKIPPED_SENDS && kind <= RECORD_SKIPPED_ICOLLECTIVE;
}

/* For a record that begins a request whose real begin is not known. Other kinds stay as they are. */
static inline unsigned skipped_kind_of_request(unsigned kind) {
    if (kind == RECORD_IRECV)
        return RECORD_SKIPPED_IRECV;
    return kind == RECORD_ICOLLECTIVE ? (unsigned)RECORD_SKIPPED_ICOLLECTIVE : kind;
}

struct record_kind_facts {
    const char *name;
    unsigned fields;
};

struct collective_facts {
    const char *name;
    enum collective_shape shape;
    bool reduces;
};

extern const struct record_kind_facts record_kinds[RECORD_KIND_COUNT];
extern const struct collective_facts collectives[COLLECTIVE_COUNT];
