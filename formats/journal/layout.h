/* The bytes of a journal; docs/formats.md explains them. A process writes one file, which is valid at every instant. It
 * has a header and then a log, to which three things are appended:
 *   entries  definitions (entry.h), each written before any record that uses it;
 *   frames   rings that filled up, as compressed columns (frame.h);
 *   areas    which are written in place: a ring for each live thread, and past the size limit the tail and the totals.
 * Once it has ended, a second file may be added, with the names of its functions (namer.h). */
#pragma once

#include <stdint.h>

#include "formats/base/hash.h"

#define JOURNAL_MAGIC "spurjrnl"
#define PROCESS_SUFFIX ".process"
#define SYMBOLS_SUFFIX ".symbols"

/* Version 1 has the header and the rings in one file, the frames in a second, and the entries in a third. */
#define RING_SUFFIX ".ring"
#define FRAMES_SUFFIX ".frames"
#define NAMES_SUFFIX ".names"

enum { JOURNAL_VERSION = 2 };

/* Between the header's page and the log of a rank's first process, each of its processes has a word with what it has
 * reserved of the size limit. Those beyond so many share one. */
enum { SHARED_WORDS = 512 };

/* In such a word: the process has reserved its tail, or has ended. */
#define WORD_WANTS_NO_TAIL (UINT64_C(1) << 63)

/* One instant on two clocks. Two such pairs give the rate of the first. */
struct clock_pair {
    uint64_t ticks;
    uint64_t monotonic_ns;
};

enum journal_state { JOURNAL_RECORDING, JOURNAL_EXITED, JOURNAL_STOPPED };

/* In the place of the exit status, where recording stopped. */
enum stop_cause { STOP_FAILURE, STOP_SIZE_LIMIT };

/* What is in use of an area of the log. */
struct area {
    uint64_t offset, used_bytes;
};

enum { MOST_SEGMENTS = 8 };

struct journal_header {
    char magic[8]; /* written last */
    uint32_t version;
    uint32_t state;
    uint64_t log_offset; /* in version 1, that of the first ring */
    uint64_t ring_stride_bytes;
    uint32_t ring_count; /* only in version 1 */
    uint32_t locked;     /* the process holds flock on this file for as long as it lives */
    /* The end of the log. What lies beyond is a write that was cut short, and is ignored. In version 1 these two are
     * the ends of the frames and of the entries. */
    uint64_t whole_bytes, names_bytes;
    uint64_t end_ticks; /* of the exit, or of the stop */
    int64_t exit_status;
    uint64_t beat_count; /* the latest heartbeat is beats[beat_count % 2] */
    struct clock_pair beats[2];
    uint32_t beat_checksums[2], end_checksum; /* 0 where there is none */
    uint32_t save_period_s;                   /* 0 if the header is mapped, and so is never behind */
    /* The tail is the latest frames. Before a segment of it is used again, the totals take in what it held. The latest
     * are totals[totals_count % 2]: for each thread an ENTRY_TOTALS, and then its frames. */
    uint64_t totals_count;
    struct area totals[2], segments[MOST_SEGMENTS];
};

static inline uint32_t checksum_of_beat(struct clock_pair beat) {
    return checksum(&beat, sizeof beat);
}

static inline uint32_t checksum_of_end(const struct journal_header *header) {
    const uint64_t end[] = {header->end_ticks, (uint64_t)header->exit_status};
    return checksum(end, sizeof end);
}

/* A slot is a 32-bit tag and a 64-bit value. The tag is a kind (7 bits), SLOT_TIMED, and a 24-bit reference.
 * A timed slot's value is a time. Any other slot happens at the time of the timed slot before it.
 * A record is one slot and the SLOT_MORE slots that follow it. Readers skip kinds, and extra slots, that they do not
 * know. Add kinds at the end only. */
enum slot_kind {
    /*                        reference     value      further slots, as (reference, value) */
    SLOT_MORE,
    SLOT_CLOCK,            /* only sets the time */
    SLOT_ENTER,            /* region                   optionally (its callers' node plus 1, 0) */
    SLOT_LEAVE,            /* region                   optionally (0, 0), if the thread knew that it was not open */
    SLOT_PUSH,             /* region */
    SLOT_POP,              /* region or 0. It leaves the innermost stage; the region serves where its push is lost */
    SLOT_FLOPS,            /*               an increase, as flops_to_slot gives it */
    SLOT_FLUSH,            /*               start      (0, end), timed too */
    SLOT_MISUSE,           /* enum misuse */
    SLOT_SEND,             /* communicator  bytes      (peer, tag) */
    SLOT_RECV,             /* communicator  bytes      (peer, tag) */
    SLOT_ISEND,            /* communicator  bytes      (peer, tag) (code, request) */
    SLOT_ISEND_DONE,       /*               request */
    SLOT_IRECV,            /* communicator  request    optionally (0, peer << 32 | tag) */
    SLOT_IRECV_DONE,       /* communicator  bytes      (peer, tag) (0, request) */
    SLOT_CANCELLED,        /*               request */
    SLOT_COLLECTIVE,       /* nothing */
    SLOT_COLLECTIVE_DONE,  /* communicator  sent       (operation, root) (0, received) */
    SLOT_ICOLLECTIVE,      /* communicator  request    optionally (operation, root << 32) */
    SLOT_ICOLLECTIVE_DONE, /* communicator  sent       (operation, root) (0, received) (0, request) */
    SLOT_POLLS,            /* region        the first's start, then the slots of `enum polls_slot` */
    /* From here on:          resource      bytes      (code, peer) (0, received) (0, request) */
    SLOT_WINDOW_CREATE,
    SLOT_WINDOW_FREE,
    SLOT_FENCE,
    SLOT_FENCE_DONE,
    SLOT_LOCK,
    SLOT_UNLOCK,
    SLOT_PUT,
    SLOT_GET,
    SLOT_ATOMIC,
    SLOT_ACCESS_DONE,
    SLOT_FILE_OPEN,
    SLOT_FILE_CLOSE,
    SLOT_IO,
    SLOT_IO_DONE,
    SLOT_NOTICE, /* see below */
    /* From here on:          communicator  request    (code, peer << 32 | tag) */
    SLOT_PROBED,
    SLOT_SOURCE,
    SLOT_AWAITS_RECV,
    SLOT_AWAITS_SEND,
    SLOT_AWAITS_COLLECTIVE,
    SLOT_AWAITS_ICOLLECTIVE,
    SLOT_AWAITS_FENCE, /* with a window for the communicator */
    SLOT_AWAITS_OTHER,
    SLOT_COUNT,           /* counter; an increase or a level, as flops_to_slot gives it */
    SLOT_SETTING,         /* counter; the time; (region or 0, the value as flops_to_slot gives it) */
    SLOT_CALLS,           /* region; how often it was called while it was throttled */
    SLOT_RECURSIVE_CALLS, /* the same, for calls within one of its own */
    SLOT_SAMPLE,          /* node */
    /* From here on:          communicator  a count, or in the last two a request      (0, peer << 32 | tag) */
    SLOT_SKIPPED_SENDS,
    SLOT_SKIPPED_RECVS,
    SLOT_SKIPPED_COLLECTIVES,
    SLOT_SKIPPED_ICOLLECTIVES,
    SLOT_SKIPPED_FENCES, /* with a window for the communicator */
    SLOT_SKIPPED_IRECV,
    SLOT_SKIPPED_ICOLLECTIVE,
    /* From here on, the first slot may be timed or not. record.h says what each means.
     *                      reference          further slots */
    SLOT_FORK,          /* threads */
    SLOT_JOIN,          /* nothing */
    SLOT_TEAM_BEGIN,    /* team */
    SLOT_TEAM_END,      /* team */
    SLOT_ACQUIRE,       /* region kind        (0, lock << 32 | order) */
    SLOT_RELEASE,       /* region kind        (0, lock << 32 | order) */
    SLOT_TASK_CREATE,   /* team               (0, task) */
    SLOT_TASK_SWITCH,   /* team               (0, task) */
    SLOT_TASK_COMPLETE, /* team               (0, task) */
    SLOT_THREAD_CREATE, /* ALL_THREADS_TEAM   (0, thread) */
    SLOT_THREAD_BEGIN,  /* ALL_THREADS_TEAM   (0, thread) */
    SLOT_THREAD_END,    /* ALL_THREADS_TEAM   (0, thread) */
    SLOT_THREAD_JOINED, /* ALL_THREADS_TEAM   (0, thread) */
    SLOT_BLOCKED,       /* enum blocker       (the holder's system id or 0, object) */
    SLOT_SIGNAL,        /* nothing            (0, object) */
    SLOT_WOKEN,         /* nothing            (0, object) */
    SLOT_WAITED,        /* nothing            (a system id or 0, ticks) */
    SLOT_FOLD,          /* nothing            (0, calls) (0, squared ticks) (0, shortest << 32 | longest) */
    SLOT_GROUP_SYNC,    /* window, with a group as its value; (enum sync_level, 0) */
    SLOT_FILE_CALL,     /* file               (enum file_call, the bytes asked for) */
    SLOT_FILE_DONE,     /* file               (enum file_call, the bytes moved; or an open's enum file_mode) */
    SLOT_TALLY,         /* enum tally_kind; its first value; (its detail, the second) (0, the third) */
    SLOT_KIND_COUNT
};

enum { ENVELOPE_SLOTS = 2, CALL_SLOTS = 2, TALLY_SLOTS = 3 };

/* What a call of the C library does to a file. From FILE_CALL_OPEN on, they are in the order of
 * `enum metadata_operation`. */
enum file_call {
    FILE_CALL_NONE,
    FILE_CALL_READ,
    FILE_CALL_WRITE,
    FILE_CALL_SYNC,
    FILE_CALL_CLOSE,
    FILE_CALL_OPEN,
    FILE_CALL_STAT,
    FILE_CALL_SEEK,
    FILE_CALL_DELETE,
    FILE_CALL_OTHER
};

/* The team that holds all threads of a process, which needs no entry. */
enum { ALL_THREADS_TEAM = 0 };

/* The counter of SLOT_FLOPS, which every process has without an entry. */
enum { FLOPS_COUNTER_ID = 0 };

/* Calls of one function from one place that found nothing. While only such records follow it, later calls are added in
 * place. The range holds the shortest time above the longest, in 32 bits each. The count's reference is that of an
 * Enter's second slot. That of the ticks is 1 in a loop whose turns may be folded, events and all. */
enum polls_slot { POLLS_START, POLLS_CALLS, POLLS_TICKS, POLLS_SQUARED_TICKS, POLLS_RANGE, POLLS_SLOT_COUNT };

enum fold_slot { FOLD_CALLS = 1, FOLD_SQUARED_TICKS, FOLD_RANGE, FOLD_SLOT_COUNT };

enum {
    SLOT_TIMED = 0x80,
    SLOT_KIND_MASK = 0x7F,
    SLOT_NO_REFERENCE = 0xFFFFFF,
    RING_SLOTS = 16368, /* the ring then fills three 64 KiB pages */
};

/* A reference that does not fit becomes SLOT_NO_REFERENCE, never some other valid one. */
static inline uint32_t slot_tag(unsigned kind, uint32_t reference) {
    return kind | (reference < SLOT_NO_REFERENCE ? reference : (uint32_t)SLOT_NO_REFERENCE) << 8;
}

static inline uint32_t slot_reference(uint32_t tag) {
    return tag >> 8;
}

static inline bool slot_counts_calls(uint32_t tag) {
    return (tag & 0xFF) == SLOT_CALLS || (tag & 0xFF) == SLOT_RECURSIVE_CALLS;
}

/* A turn of a loop that polls has so many slots at most, and the thread changes none further back than that reach. */
enum { MOST_TURN_SLOTS = 32, LOOP_REACH_SLOTS = 8 * MOST_TURN_SLOTS };

/* The number of slots of the record that ends there, if such a loop may have it. Else 0. */
static inline uint32_t loop_record_before(const uint32_t *tags, uint32_t end) {
    unsigned kind = end > 0 ? tags[end - 1] & 0xFF : (unsigned)SLOT_CLOCK;
    if (kind != SLOT_MORE)
        return kind == (SLOT_ENTER | SLOT_TIMED) || kind == (SLOT_LEAVE | SLOT_TIMED);
    if (end >= POLLS_SLOT_COUNT && (tags[end - POLLS_SLOT_COUNT] & SLOT_KIND_MASK) == SLOT_POLLS)
        return POLLS_SLOT_COUNT;
    return end >= FOLD_SLOT_COUNT && tags[end - FOLD_SLOT_COUNT] == SLOT_FOLD ? FOLD_SLOT_COUNT : 0;
}

/* Of the records of that kind that the slots end with, the first poll within reach that is in a loop. Else the end. */
static inline uint32_t first_slot_of_loop(const uint32_t *tags, uint32_t end, uint32_t reach) {
    uint32_t first = end;
    for (uint32_t at = end, count; (count = loop_record_before(tags, at)) > 0 && end - (at -= count) <= reach;)
        if (count == POLLS_SLOT_COUNT && slot_reference(tags[at + POLLS_TICKS]))
            first = at;
    return first;
}

/* A thread adds to counts and folds in place, until a record of another kind follows them, and in a loop it takes
 * records back. This gives the first of those that the slots before `used` end with, and looks no further back than
 * `least`. */
static inline uint32_t first_changing_slot(const uint32_t *tags, uint32_t least, uint32_t used) {
    uint32_t loop = least + first_slot_of_loop(tags + least, used - least, LOOP_REACH_SLOTS);
    while (used > least) {
        unsigned kind = tags[used - 1] & 0xFF;
        if (kind == SLOT_FLOPS || kind == SLOT_COUNT || slot_counts_calls(kind))
            used--;
        else if (used >= POLLS_SLOT_COUNT && (tags[used - POLLS_SLOT_COUNT] & SLOT_KIND_MASK) == SLOT_POLLS)
            used -= POLLS_SLOT_COUNT;
        else
            break;
    }
    return loop < used ? loop : used;
}

/* A count of flops is a double whose low bytes are mostly zero. Swapped, it makes a short varint. */
static inline uint64_t flops_to_slot(double flops) {
    uint64_t bits;
    __builtin_memcpy(&bits, &flops, sizeof bits);
    return __builtin_bswap64(bits);
}

static inline double flops_from_slot(uint64_t value) {
    double flops;
    value = __builtin_bswap64(value);
    __builtin_memcpy(&flops, &value, sizeof flops);
    return flops;
}

struct slots {
    uint32_t tags[RING_SLOTS];
    uint64_t values[RING_SLOTS];
};

/* The owner stores slots and then raises `used`, so the first `used` slots are always whole records. To empty the
 * ring it appends a frame, clears `used` and then raises `first_slot`: a kill at any step neither loses nor repeats
 * a record. */
struct ring_state {
    uint32_t used;
    uint32_t thread;       /* UINT32_MAX while the ring is free */
    uint64_t first_slot;   /* how many of the thread's slots are in frames */
    uint64_t holds_writes; /* not 0 while the thread has folded writes to files that are not in the ring yet */
    uint64_t check;        /* see ring_check; 0 if there is none */
    uint64_t is_vacant;    /* not 0 while its thread has ended, and the next to share its track has not begun */
    uint64_t reserved[3];
};

/* Covers the first slots of a ring, and has their number in its lowest 16 bits. It is one word, so that a kill cannot
 * tear it. */
static inline uint64_t ring_check(const struct ring_state *state, const struct slots *slots, uint32_t count) {
    uint64_t hash = hash_number(state->first_slot, state->thread);
    for (uint32_t i = 0; i < count; i++) {
        hash = (hash ^ slots->values[i]) * 0x9E3779B97F4A7C15U;
        hash = (hash ^ hash >> 32) + slots->tags[i];
    }
    return count > 0 ? hash_number(hash, count) << 16 | count : 0;
}

/* A call that may block leaves a notice in the free slots after the last record, and the next record overwrites it. Its
 * first slot, which is stored last, has the count of all its slots as reference and its own number as value. The AWAITS
 * records follow. This gives that count for the slot at `used`, or 0 if there is no notice. */
static inline uint32_t notice_slot_count(const struct ring_state *state, uint32_t tag, uint64_t value) {
    bool is_notice = (tag & 0xFF) == SLOT_NOTICE && value == state->first_slot + state->used;
    return is_notice && slot_reference(tag) <= RING_SLOTS - state->used ? slot_reference(tag) : 0;
}

struct ring {
    struct ring_state state;
    struct slots slots;
};
