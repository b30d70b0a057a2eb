/* What one thread records of OpenMP, POSIX threads and files: a stack of open instances, and what it has not written
 * yet.
 *
 * A track writes each record at once, until short instances come in a flood. It then holds them back, and adds those
 * that stay short to folds. It writes all that it holds before any other record of its thread, when an instance turns
 * out long, and every 10 ms. The heartbeat does so for a thread that hangs.
 *
 * The functions need the track's lock (tracks.h). */
#pragma once

#include "formats/model/record.h"
#include "recorder/core/host.h"
#include "recorder/sources/threads/folds.h"

enum { MOST_OPEN_INSTANCES = 2048, MOST_REMEMBERED_SLOTS = 1024, MOST_HELD_LOCKS = 8 };

/* An instance is short below 100 us. A flood is 64 of them in a window of 10 ms, after a thread's first thousand. */
enum { SHORTS_PER_MS = 10, SHORTS_PER_WINDOW = 100, FLOOD_COUNT = 64, FREE_COUNT = 1000 };

struct slot {
    uint32_t kind, reference;
    uint64_t value;
};

/* A record of threads that has one further slot. */
struct deed {
    uint32_t kind; /* an `enum slot_kind`, or 0 for none */
    uint32_t reference;
    uint64_t object;
};

struct instance {
    struct instance_kind kind;
    uint64_t enter_ticks;
    union {
        uint64_t fork_ticks; /* on a master */
        uint64_t object;     /* that it blocks on; the thread that it creates; or the task that it is */
        uint64_t bytes;      /* that a call on a file asks for, and at its end has moved */
    };
    uint64_t outer_task;       /* of a task: the one that goes on after it */
    uint64_t task_ticks;       /* of the tasks that have run right inside it */
    uint64_t fold_start_ticks; /* of the first instance in `folds` */
    uint32_t holder;           /* of the lock that it blocks on, or a task's team */
    uint16_t folds;
    uint16_t creator; /* of a task: its number in the team */
    bool is_in_task;
    bool is_silent; /* it began in a pause, and has no records */
};

/* How an instance ends. */
struct ending {
    uint64_t ticks;
    bool must_be_written; /* since other threads' records need it */
    bool may_wait;
    bool lacks_partner; /* the record that ended its wait is folded or missing, so the wait has to be given outright */
    uint32_t awaited;   /* a system id, or 0 */
    uint64_t waited_ticks;
    struct deed deed;   /* its last record */
    struct deed relock; /* one after that: a condition variable's Acquire of a mutex that was still held */
};

/* One whose Acquire is recorded, so that its Release will be. */
struct held_lock {
    struct object *object;
    struct deed acquire;
    bool is_written;
};

struct track {
    struct track *next, *next_free;
    uint8_t user;   /* see tracks.h */
    bool is_live;   /* false while it is free, and in a forked child */
    bool is_shared; /* it stands for one place in a team, whichever thread takes that */
    bool is_folding, is_paused;
    bool is_written_for;               /* by another thread, in a visit */
    uint32_t system_id, index;         /* the index is that of its thread in the journal */
    struct recorder_thread *thread;    /* NULL while it has no ring, and only remembers its records */
    uint32_t depth, written_depth;     /* the instance at 0 stands for the thread */
    uint32_t disturbed_depth;          /* those up to here hold records of other sources */
    uint32_t own_used;                 /* of the ring, after the track's last record */
    uint32_t write_count;              /* how often folds were written */
    uint32_t window_count, free_count; /* short instances: in this window, and still to come before any is folded */
    uint64_t window_start_ticks;
    uint64_t short_ticks;
    uint32_t lock_count;
    struct held_lock locks[MOST_HELD_LOCKS];

    /* For the OpenMP source. */
    struct pool *pools;
    uint32_t masters_write_count;
    uint32_t unlisted_count;       /* of the innermost instances, for which it has no room */
    struct member *waiting_member; /* a worker that does not know yet that its region has ended, or NULL */

    /* For tracks.c. */
    uint64_t begin_ticks;
    uint32_t thread_id, remembered_count;
    uint32_t timeout_end; /* among the remembered slots, of the last wait that nobody ended */
    bool is_main, was_woken, has_lost_records;

    /* For the source of I/O, while it has no ring. */
    uint64_t remembered_bytes, remembered_io_ticks;

    struct instance open[MOST_OPEN_INSTANCES + 1];
    struct folds folds;
    struct slot remembered[MOST_REMEMBERED_SLOTS];
};

/* Gives it its first window. The rest of a new track is zero. */
void track_start(struct track *track, uint64_t ticks, uint64_t ticks_per_ms, bool may_fold);

static inline struct instance *track_top(struct track *track) {
    return &track->open[track->depth];
}

static inline bool track_has_room(const struct track *track) {
    return track->depth < MOST_OPEN_INSTANCES;
}

/* The caller fills in the rest of it, and then calls track_enter. There must be room. */
static inline struct instance *track_push(struct track *track, struct instance_kind kind, uint64_t ticks) {
    struct instance *instance = &track->open[++track->depth];
    instance->kind = kind;
    instance->enter_ticks = ticks;
    instance->object = instance->task_ticks = 0;
    instance->holder = instance->folds = 0;
    instance->is_in_task = kind.role == ROLE_TASK || (instance[-1].is_in_task && !kind.team);
    instance->is_silent = track->is_paused || !kind.region;
    return instance;
}

static inline void track_hold_back(struct track *track) {
    __atomic_store_n(&track->thread->holds_back, true, __ATOMIC_RELAXED);
    __atomic_store_n(&track->thread->is_plain, false, __ATOMIC_RELAXED);
}

void track_enter(struct track *track);

/* The same for an instance that may turn out to be of no interest. It is held back for as long as can be. */
void track_enter_tentatively(struct track *track);

/* Ends the innermost instance as if it had never begun, or, if it is too late for that, as if it had taken no time. */
void track_withdraw(struct track *track);

/* Ends the innermost instance. False if it left no record of its own. */
bool track_leave(struct track *track, const struct ending *ending);

/* A record outside all calls. Unless it `is_needed`, it is left out in a flood. False if it is not in the ring. */
bool track_record(struct track *track, struct deed deed, uint64_t ticks, bool is_needed);

/* There must be room for it. In a flood, an Acquire is written only if the thread still holds the lock when its folds
 * are. */
void track_hold_lock(struct track *track, struct held_lock lock, uint64_t ticks);

void track_write_held(struct track *track);

/* Empties a ring that is nearly full. It comes before the clock is read for a new instance. */
__attribute__((cold)) void track_make_room(struct track *track);

static inline bool track_needs_room(const struct track *track) {
    enum { HEADROOM_SLOTS = 256 };
    return track->thread && track->thread->ring->state.used > RING_SLOTS - HEADROOM_SLOTS;
}

/* Moves what it has remembered into the ring that it has just got. */
void track_write_remembered(struct track *track);

/* After a pause, it begins the parallel regions that it is in. */
void track_resume(struct track *track, uint64_t ticks);

static inline uint64_t ticks_between(uint64_t begin, uint64_t end) {
    return end > begin ? end - begin : 0;
}

static inline uint64_t least(uint64_t one, uint64_t other) {
    return one < other ? one : other;
}

static inline uint64_t most(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}
