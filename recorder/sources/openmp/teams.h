/* Parallel regions and their teams, whichever runtime runs them.
 *
 * A worker's track stands for a place: that number in the teams which one master forks at one level of nesting. The
 * thread that has the place borrows the track while it runs the program's code. So a team is always the same list of
 * tracks, though libgomp ends and starts threads whenever a team shrinks, grows or is nested. */
#pragma once

#include "recorder/sources/threads/barrier.h"
#include "recorder/sources/threads/sites.h"

enum { TEAM_SIZE_BITS = 12 };

/* A cache line that moves between cores costs more than all the rest. So what a master tells its workers lies in two
 * lines, what a worker tells its master in one, and nothing else in those. */
/* NOLINTBEGIN(clang-analyzer-optin.performance.Padding) */

/* One place in one team. */
struct member {
    _Alignas(64) struct team *team;
    struct track *track;
    uint32_t number;
    uint32_t depth;         /* of the region's instance on the track */
    uint32_t joins_before;  /* the team's, when that began */
    uint32_t barrier_round; /* of the barrier that it is in */
    uint32_t task_count;
    uint64_t task; /* that it runs, as records name it */
    /* From the pool. */
    uint64_t fork_ticks;
    struct instance_kind closing_barrier;
    /* What its thread had before. */
    struct member *outer;
    struct track *outer_track;
    struct recorder_thread *outer_thread;

    _Alignas(64) uint64_t arrival_ticks; /* at the end of the region */
    uint32_t system_id;

    /* Of the last of its tasks that another member has completed. It is twice the time, plus 1 if that is written. */
    _Alignas(64) uint64_t task_end;
    uint32_t task_ender;
};

struct team {
    uint32_t id, size;
    struct team *next;
    struct pool *pool;
    void *block; /* that was allocated for it */

    /* How its last region ended. */
    _Alignas(64) uint32_t joins;
    uint64_t join_ticks;
    struct opening closing;

    _Alignas(64) struct barrier barrier;
    struct member members[];
};

/* What a master forks at one level of nesting, which is one region at a time. */
struct pool {
    /* For libgomp, which gets this for the region's data, and may read the first word of that. */
    _Alignas(64) uintptr_t first_word;
    void (*run)(void *data);
    void *data;
    const void *runtime; /* which copy of it */

    uint64_t fork_ticks;
    uint32_t region, barrier_region, callers;
    uint32_t write_count;    /* of the master's track */
    enum construct combined; /* the loop or sections that the region consists of, or NO_CONSTRUCT */
    bool is_folding;

    _Alignas(64) uintptr_t code; /* see site_of */
    uintptr_t call;
    const void *fork_address; /* for OMPT, which gives it again */
    uint32_t unloads;         /* when the regions were looked up */

    _Alignas(64) struct team *teams;
    struct track *master;
    struct pool *next;
    void *block;
    uint32_t level;
    struct track **workers; /* by number, from 1 */
    uint32_t worker_count;
};
/* NOLINTEND(clang-analyzer-optin.performance.Padding) */

/* The calling thread's place in its innermost team; NULL if it has none, or that is not recorded. */
extern THREAD_LOCAL struct member *own_member __attribute__((visibility("hidden")));

/* Before any of the functions below. False if OpenMP is not to be recorded. */
bool teams_start(void);

/* On the master, around the runtime's work. The first gives NULL for a region that is not recorded. `return_address`
 * is the calling function's. */
struct pool *region_fork(uintptr_t code, uintptr_t call, uintptr_t return_address);
void region_join(struct pool *pool);

/* The pool of the region that the calling thread is about to join, or NULL. */
struct pool *region_innermost(void);

/* On a member, before it first reads the pool, so that the two cache lines come side by side. */
void region_expect(void);

/* On each member, before the program's code and after it. The pool is NULL on a worker whose region is not recorded. */
void region_begin(struct pool *pool, uint32_t number, uint32_t size);
void region_arrive(void);

/* Around a task, which a worker may run after it has arrived. The first gives whether the second is needed. */
bool member_return(void);
void member_step_out(void);

/* The calling thread's place, with its track locked; NULL if what it does now is not recorded. */
static inline struct member *member_lock(void) {
    struct member *member = own_member;
    return member && member->track->thread && !member->track->thread->in_mpi && track_lock(member->track) ? member
                                                                                                          : NULL;
}
