/* A context is all that decides where a moment of a track's time is counted: its call path, a call's callers, the stage
 * in which each open instance began, and the stage that the track follows. The replay only adds to the current context.
 * Both the tree and the table are sums of contexts, which is why they agree. */
#pragma once

#include "analyzer/replay/vocabulary.h"
#include "analyzer/result/io.h"
#include "analyzer/result/quantities.h"
#include "analyzer/table/stream.h"
#include "formats/model/tallies.h"

enum { MAX_CONTEXTS = (1 << 24) - 1 };

/* Of the instances that began in a context. */
struct moments {
    uint128 squared_ticks;
    uint64_t ticks;
    double squared_flops;
    struct spread spread;
};

static inline void moments_add(struct moments *moments, uint64_t ticks, double flops, struct instant began) {
    moments->squared_ticks += (uint128)ticks * ticks;
    moments->ticks += ticks;
    if (flops != 0)
        moments->squared_flops += flops * flops;
    spread_add(&moments->spread, ticks, began);
}

/* Events that overlap without nesting would give a new path with each record. So a path has at most one of them, the
 * latest (track.c), and two more sorts of context keep the table true to the instances. */
enum context_sort {
    CONTEXT_PLAIN,
    CONTEXT_INNER, /* of an instance inside one of its own that the path leaves out */
    /* What happened while an instance that began in the parent was open, but left out of the path. It is counted in
     * another context too, and adds only to the parent's row of the table. */
    CONTEXT_OVERLAP,
    CONTEXT_SORT_COUNT
};

struct context {
    uint64_t self_ticks, calls;
    struct moments whole;
    /* Guesses, or 0: the context that is entered first in this one, and the one that is entered after it. */
    uint32_t first_child, next_sibling;
    uint32_t parent;  /* an earlier context; NONE for a root */
    uint32_t region;  /* NONE for a root */
    uint32_t callers; /* of a call, as in its record */
    uint32_t outer;   /* the nearest context further out that is an outermost event, or NONE */
    /* Not 0 in a sibling of a call's plain context, which has its time on some files: one of those plus 1. */
    uint32_t file_key;
    struct file_choice files; /* on which it has had time */
    uint16_t stage;           /* in which the instance began. For a root, the stage that the track follows */
    uint16_t current_stage;
    uint16_t depth, extra_count;
    uint16_t recursion; /* how many instances of its row are open, with its own */
    uint8_t sort, activity, role;
    bool outermost; /* no instance further out is in the same row of the table */
    bool is_plain;  /* it may be guessed: its records need nothing but what the quickest path does */

    /* What happened while this was the current context. */
    struct traffic traffic;
    uint64_t bytes_read, bytes_written;
    double flops;
    uint64_t sync_ticks, idle_ticks; /* the latter by dependencies, whatever its activity */
    double *extras;                  /* NULL while all are 0. Maxima are of the instances that began here */

    uint64_t unfinished, throttled; /* parts of `calls` */
    struct moments *exclusive;      /* of a stage: without the stages pushed inside it. Else NULL */
    uint64_t first_ticks;           /* at which it was made */
    uint64_t folded_ticks;          /* the part of its self time that has only totals */
};

struct path_entry {
    uint32_t context, further_out;
};

/* A part of the time outside MPI, by the code that it was spent in. */
struct estimate {
    uint32_t context; /* whose self time it is part of. NONE for a thread, or a stretch of one, that has no records */
    uint32_t place;   /* a calling context; or without samples the frame that the calls around it share, or NONE */
    uint16_t stage;
    uint64_t samples, ticks;
    bool is_folded; /* it has no context and no stage, since its thread has only totals then. Its time is in theirs */
    float doubt_share; /* by which its time may be longer, since its thread had no core */
};

enum tally_flag {
    OPENED_SYNCHRONOUS = 1, /* for writes that wait for the disk */
    OPENED_BUFFERED = 2,    /* for other writes */
    MOVED_IN_BACKGROUND = 4 /* by a transfer that is not blocking */
};

/* What the calls of one context did to one file. */
struct file_tally {
    uint32_t context, file;
    uint8_t operation; /* IO_OPERATION_COUNT for the time of calls that only complete transfers */
    uint8_t size_class;
    uint8_t flags;                /* each that holds for any of the calls */
    uint64_t count, bytes, ticks; /* the last has the waits too */
};

/* Reads or writes of one size class. */
struct transfer {
    uint32_t file;
    enum io_operation operation;
    uint64_t count, bytes;
    bool is_blocking;
};

/* Of an IO_DONE, with the code of its IO. Another tool may leave its bytes undefined, or have the -1 of a failure
 * there. */
static inline struct transfer transfer_of(const struct vocabulary *vocabulary, const struct record *record,
                                          unsigned mode, uint64_t count) {
    return (struct transfer){vocabulary->files ? file_of_resource(vocabulary->files, record->resource) : UNKNOWN_FILE,
                             mode % IO_NON_BLOCKING == IO_READ ? IO_OPERATION_READ : IO_OPERATION_WRITE, count,
                             record->bytes == UINT64_MAX ? 0 : record->bytes, !(mode & IO_NON_BLOCKING)};
}

/* All zeroes is empty. */
struct contexts {
    VECTOR(struct context) list;
    VECTOR(struct estimate) estimates;
    VECTOR(struct file_tally) tallies; /* those of several tracks are not summed */
    struct map tallies_by_key;
    /* The last is for calls with callers, whose keys have the number of their site in the place of the region. */
    struct map by_key[CONTEXT_SORT_COUNT + 1], sites;
    /* The path of the last context's parent, and by row of the table its innermost context. */
    VECTOR(struct path_entry) path;
    struct map innermost;
};

/* Contexts and regions have 24 bits each, and NONE becomes the one value that neither uses. */
static inline uint64_t context_key(uint32_t parent, uint32_t region, uint32_t stage) {
    return (uint64_t)parent << 40 | (uint64_t)(region & 0xFFFFFF) << 16 | stage;
}

/* A plain one that is there already, or NONE. */
static inline uint32_t contexts_get(const struct contexts *contexts, uint32_t parent, uint32_t region, uint32_t callers,
                                    uint32_t stage) {
    uint32_t place = callers ? map_get(&contexts->sites, pair_key(region, callers)) : region;
    return map_get(&contexts->by_key[callers ? CONTEXT_SORT_COUNT : CONTEXT_PLAIN], context_key(parent, place, stage));
}

/* The context of an instance of `region` under `parent`, new if need be. NONE when there are MAX_CONTEXTS already. Of
 * CONTEXT_OVERLAP, the last two arguments are the current context's activity and stage. */
uint32_t contexts_find(struct contexts *contexts, const struct vocabulary *vocabulary, enum context_sort sort,
                       uint32_t parent, uint32_t region, uint32_t callers, uint32_t stage);

/* The sibling of a call's plain context for that key, whose activity is I/O. NONE if there is none, and none is added.
 */
uint32_t contexts_find_file(struct contexts *contexts, uint32_t plain, uint32_t file_key, bool may_add);

/* New if need be, and valid until the next call. */
struct file_tally *contexts_tally(struct contexts *contexts, uint32_t context, uint32_t file, unsigned operation,
                                  unsigned size_class);

/* Adds its bytes to the context, and with `tallies` all of it to its file. */
void contexts_count_transfer(struct contexts *contexts, uint32_t context, struct transfer transfer, bool tallies);

double *context_extra(struct context *context, const struct extras *extras, uint32_t extra);

/* Adds a track's contexts to its rank's, and gives the new number of each for the caller to free. Gives NULL when
 * there are too many. */
uint32_t *contexts_join(struct contexts *all, const struct contexts *own, const struct extras *extras);

/* Puts joined contexts in the order of their first times, and gives the new number of each for the caller to free. */
uint32_t *contexts_sort(struct contexts *contexts);

/* What is read can be joined to others, and not be added to. */
void contexts_write(const struct contexts *contexts, struct stream *out);
struct contexts contexts_read(struct reader *in);

void contexts_free(struct contexts *contexts);
