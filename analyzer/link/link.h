/* Turns operations into dependencies: "this call could not end before that point of that track". Each kind of wait has
 * one linker that adds those, and the passes see nothing else. */
#pragma once

#include "analyzer/replay/replay.h"

/* What a call cannot end before, even on an instant network: a track reaching that call, or a chain that row. With
 * `needs.scripts`, the waits that an instant network would not have and those among threads have their needs too. */
struct need {
    uint32_t track; /* or one of the numbers below. NONE if there is no need */
    uint32_t call;
};

#define NO_NEED ((struct need){NONE, NONE})

/* A need with this counts the track's MARK_GIVES in the place of its calls. */
static inline uint32_t gives_of_track(const struct definitions *definitions, uint32_t track) {
    return (uint32_t)definitions->locations.count + track;
}

/* The chain of the barriers of a rank's threads. Those of collectives follow the last rank's. */
static inline uint32_t chain_of_rank(const struct definitions *definitions, size_t rank) {
    return (uint32_t)(2 * definitions->locations.count + rank);
}

/* With `needs.scripts`, the linker of threads leaves these for each track, in the order of their times. */
enum mark_of_thread {
    MARK_GIVES,
    MARK_RELEASES, /* gives a lock */
    MARK_CREATES,  /* gives a thread its start */
    /* The threads that are created after a join, and their creator up to the next one, share work as a team does. */
    MARK_ENDS_SHARE,
    /* Of a main thread without OpenMP workers. */
    MARK_WORKS_ALONE,
    MARK_WORKS_WITH_OTHERS,
};

struct thread_mark {
    uint64_t ticks;
    uint32_t calls; /* that had ended by then, at least */
    uint32_t kind;
    uint32_t ordinal; /* of MARK_ENDS_SHARE. It is counted with those of the rank's barriers */
};

static inline struct need need_of(struct point point) {
    return point.call == NONE ? NO_NEED : (struct need){point.track, point.call};
}

/* The members of a collective need the last row of a chain of their arrivals, rather than each of the others. A row is
 * reached once its need is met and, unless it is the first, the row before it. */
struct chain_row {
    struct need need;
    uint32_t is_first;
};

enum {
    IDLE_PATTERN = PATTERN_COUNT, /* a thread without work: its time is idle, and no wait */
    WORK_PATTERN,                 /* PATTERN_THREAD_WAIT of a thread that waits to be given work */
    NO_PATTERN                    /* no time was lost, whatever its cause */
};

struct __attribute__((packed, aligned(4))) dependency {
    uint64_t ticks;   /* the call waited until then, if it lasted that long */
    uint32_t culprit; /* the track that came then, or NONE */
    uint32_t pattern;
    struct need need;
    uint32_t sequence; /* of a blocking collective, or NONE */
    union {
        uint32_t ordinal;          /* in that */
        uint32_t pending_sequence; /* of a collective that does not block, or NONE for one among neighbours */
        uint32_t is_synchronous;   /* of a send */
        float hold_ticks;          /* of a lock, by the culprit */
    };
    uint32_t call; /* filled in as it is added */
};

/* Those of one call are a list. */
struct listed_dependency {
    struct dependency dependency;
    uint32_t next;
};

/* Polls are ENDLESS. The call that ends them has a dependency of PATTERN_POLLING for each of its partners, which says
 * when that came, or else when the call began. */

/* It waited all its time, and for nobody that is known. */
#define ENDLESS(pattern) ((struct dependency){UINT64_MAX, NONE, pattern, NO_NEED, .sequence = NONE})

/* Is told of all that matches. Unless it takes any order, it is called by one thread, in an order that depends on the
 * trace alone. */
struct observer {
    void *self; /* NULL for no observer */
    void (*see_message)(void *self, const struct operation *send, const struct operation *receive);
    /* The rest is optional. This gets a part for each member, which is all zeroes for one that never came. */
    void (*see_collective)(void *self, const struct operation *parts, size_t count);
    void (*see_cancelled)(void *self, const struct operation *send);
    void (*see_unmatched)(void *self, const struct operation *operation, bool is_send);
    bool takes_any_order;
};

/* Whether a collective that some member lacks is a fault. A rank that never reached MPI_Finalize is reported as such
 * already, and a pause or an excerpt keeps no place for the making and the end of a window or file. */
static inline bool needs_all_members(unsigned code) {
    return code != COLLECTIVE_FINALIZE && (!is_setup(code) || code == COLLECTIVE_FILE_IO);
}

/* When the last rank arrives at a collective that all are inside, all others wait for it, and nothing that follows
 * looks further back. So such moments cut the run into pieces whose waits can be explained side by side. Which ones are
 * used depends on the trace alone. */
enum { MOST_CUTS = 63 };

struct time_cut {
    uint64_t ticks;
    uint64_t end_ticks; /* when the last rank left */
    uint32_t track;     /* that came last */
    uint32_t ordinal;
};

/* A row of the lists of ranks that collectives lack, in the order of their communicators. */
struct absent_rank {
    uint64_t list;
    uint32_t rank;
};

struct collective_run {
    uint32_t sequence, task;
    uint64_t first, count; /* ordinals */
};

struct linking {
    struct replay *replay;
    struct observer observer;
    struct matching matching;
    bool is_whole; /* no rank of the job has lost records, without which nothing can be said never to have come */

    struct partitions dependencies; /* by rank. See dependency_key */
    struct partitions chains;       /* by the number of cuts before them, and their own */

    struct time_cut cuts[MOST_CUTS];
    uint32_t cut_count, cut_sequence;
    uint64_t spoilt_cuts; /* a bit for each that a dependency reaches across */

    VECTOR(struct absent_rank) absent;
    struct map absent_lists; /* where each starts */

    /* The rest is for the linkers. */
    pthread_mutex_t lock;
    VECTOR(struct neighbour) neighbours;
    struct map neighbour_lists;
    struct partitions runs; /* of collectives. A task has one, or several short ones, by run and member */
    VECTOR(struct collective_run) run_list;
    struct early_rank *early;
    size_t replayed_end;
};

/* Before the replay, in which it takes part. */
void linking_init(struct linking *self, struct replay *replay, struct observer observer);

/* Together, after the replay. With `cuts_time`, the ranks of the job are all that the pieces will be about. */
bool linking_finish(struct linking *self, bool cuts_time, struct error *error);
void linking_free(struct linking *self);

/* Links the rank's threads, adds what its last calls waited for in vain, and gives its dependencies. */
struct parts linking_take_rank(struct linking *self, uint32_t rank);

/* Dependencies come in parts for a track and a window of its calls, and in no order within those. */
enum { WINDOW_CALLS = 1 << 14, LINKER_BITS = 22, WINDOW_BITS = 18, SUMS_TRACK = (1 << 24) - 1 };

static inline uint64_t dependency_key(uint32_t track, uint32_t call) {
    return ((uint64_t)track << WINDOW_BITS | call / WINDOW_CALLS) << LINKER_BITS;
}

/* The parts of SUMS_TRACK have these: the waits of many calls without segments, each cut to the window. */
struct wait_sum {
    uint64_t ticks;
    uint32_t context, pattern;
};

/* The cuts that something reaches across which ended at the first time, and needed what came at the second. */
uint64_t cuts_between(const struct linking *self, uint64_t end_ticks, uint64_t needed_ticks);

/* Where times are rounded, less than a step says nothing of the clocks: folded polls keep their exact length. */
static inline bool arrives_before_sent(const struct definitions *definitions, const struct operation *send,
                                       const struct operation *receive) {
    return receive->call.end_ticks < send->start.ticks && (receive->flags & OPERATION_HAS_CALL) &&
           !(send->flags & OPERATION_SKIPPED) &&
           1e12 * (double)(send->start.ticks - receive->call.end_ticks) >
               (double)definitions->resolution_ps * (double)definitions->ticks_per_second;
}
