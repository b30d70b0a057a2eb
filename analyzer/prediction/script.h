/* A track's script is all that a prediction knows of it: its own times, each in a class, and between them what it
 * needs of other tracks. Waits are left out, since each replay works them out again. A script does not depend on any
 * change, so the changes can be chosen once the trace has been read. */
#pragma once

#include "analyzer/link/link.h"

enum row_kind {
    ROW_WORK,   /* so many ticks in the class */
    ROW_REWIND, /* so many ticks of the work before were really a part of the wait that follows */
    ROW_WAIT,   /* the needs that follow held the recorded run for so many ticks */
    ROW_MPI_WAIT,
    /* These end a part of the script whose work can be spread (balance.c). */
    ROW_STRETCH_END, /* at so many collectives over all ranks. The value is the wait that follows, as a float */
    ROW_SHARE_END,   /* the value is the ordinal that a rank's threads have in common. The id is an `enum sharing` */
    ROW_GIVE,
    ROW_LOCK_REACH, /* as a float: a release further ahead is not waited for, since this track would have gone first */
    /* Each of these has the track and the call of a need, and there is one for each `enum need_kind`. */
    ROW_NEED,
};

enum need_kind {
    NEED_ANYWAY,
    NEED_MESSAGE,
    NEED_RECEIVER, /* of a send that a network with large buffers would not hold */
    NEED_PROGRESS,
    NEED_LOCK,
    NEED_KIND_COUNT
};

enum sharing {
    SHARED_AT_BARRIER,
    SHARED_IF_ANY,  /* a thread that has none of the work gets none */
    SHARED_IN_FOLDS /* whose barriers have no ordinals, so that all of a thread's are one share */
};

enum {
    ROW_KIND_MASK = 15,
    ROW_ENTERS = 1 << 4, /* a call begins before it */
    ROW_LONG = 1 << 5,   /* its ticks are the high half of a time */
    ROW_ENDS_WAIT =
        ROW_LONG, /* of a need: it is the last of its call, and what lay between it and the end of the wait stays */
    ROW_ID_SHIFT = 6,
};

#define MAX_ROW_ID (NONE >> ROW_ID_SHIFT)

struct row_of_script {
    union {
        uint32_t value;
        float real;
    };
    uint32_t tag; /* an id, and below it the flags and the kind */
};

static inline double row_ticks(struct row_of_script row) {
    return row.tag & ROW_LONG ? (double)row.value * 4294967296.0 : (double)row.value;
}

/* What the time of a class is. The first are the activities, and the others are waits that keep their lengths, since
 * the trace does not say what ended them. */
enum work_kind {
    WORK_LOCK = ACTIVITY_COUNT, /* also the time to get a lock once it is free */
    WORK_STALLED_TRANSFER,
    WORK_UNEXPLAINED_WAIT,
    WORK_WITHOUT_WORK,
    WORK_ENDED_POLLS, /* no row has it: the part of the unexplained waits that a later call explained after all */
};

enum work_flag {
    WORK_IS_SERIAL = 1 << 0, /* of a main thread, while the rank's other threads have no work */
    WORK_HOLDS_LOCK = 1 << 1,
    WORK_IS_SELECTED = 1 << 2,
    WORK_IS_GAP = 1 << 3, /* compute so short that it is only the way from one call to the next */
};

/* A call path with the callers of its call, or NONE. */
struct call_site {
    uint32_t path, frame;
};

/* Times of one track that are taken to be divided among code alike. See classes.c. */
struct work_class {
    uint64_t ticks;
    struct call_site site;
    struct call_site origin; /* on a worker: where the main thread began the parallel region. Else the root */
    uint32_t file_key;       /* as in a context */
    uint32_t pool;           /* the class whose observations stand in for the few of its own, and those of others */
    float cpu_share;         /* the part that samples stand for */
    uint32_t sample_count;
    uint8_t kind, flags;
};

/* The observations of one class in one frame. */
struct portion {
    uint64_t ticks;
    uint32_t work_class, frame;
    uint32_t is_sampled;
    float growth_ticks; /* the sum of their ticks, each times its place in the track's work, from -0.5 to 0.5 */
};

struct script {
    struct stream *rows, *classes, *portions; /* NULL for a track without records */
};

/* Of all tracks. */
struct scripts {
    struct replay *replay;
    struct linking *linking;
    const struct paths *paths;
    struct share ranks;     /* whose end is that of the run */
    struct script *of;      /* by track. Once they are gathered, the leader has all */
    uint32_t *predecessors; /* by rank: the track of the last process to end before it began, or NONE */
    uint64_t start_ticks;
};

/* After the replay. */
void scripts_init(struct scripts *self, struct linking *linking, const struct paths *paths, struct share ranks);

/* Together, once all are written. The chains go with them. */
void scripts_gather(struct scripts *self);
void scripts_free(struct scripts *self);
