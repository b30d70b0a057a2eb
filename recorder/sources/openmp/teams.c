/* No runtime tells a worker in time that the barrier at a region's end has let it go. So its master notes that in the
 * team, and the worker's last records are written later: at its next region, with a heartbeat, or at the exit. */
#include "recorder/sources/openmp/teams.h"

#include <string.h>

#include "recorder/heap/heap.h"
#include "recorder/sources/threads/joining.h"

enum { MOST_WORKERS = 1 << TEAM_SIZE_BITS };

THREAD_LOCAL struct member *own_member;

/* Of a worker that has arrived, until it begins another region. */
static THREAD_LOCAL struct member *arrived_member;

/* The regions that the thread has forked inside one that is not recorded, that one included; and its place outside. */
static THREAD_LOCAL uint32_t unrecorded_depth;
static THREAD_LOCAL struct member *member_outside;

/* Only for a prefetch: its team may be gone. */
static THREAD_LOCAL const void *last_join;

static THREAD_LOCAL struct recorder_thread **thread_variable;

/* In pages that a fork wipes. */
static struct process_teams {
    pthread_mutex_t lock;
    uint32_t team_count, worker_count;
    bool has_told_of_limit;
} * process;

/* Teams */

/* Zeroed, and at the start of a cache line. `*block` is what must be freed. */
static void *allocate_lines(size_t bytes, void **block) {
    enum { LINE_BYTES = 64 };
    *block = heap_allocate(bytes + LINE_BYTES);
    return *block ? memset((char *)*block + -(uintptr_t)*block % LINE_BYTES, 0, bytes) : NULL;
}

static bool add_workers(struct pool *pool, uint32_t count) {
    if (count <= pool->worker_count)
        return true;
    struct track **workers = process->worker_count + count - pool->worker_count < MOST_WORKERS
                                 ? heap_resize((void *)pool->workers, (count + 1) * sizeof(struct track *))
                                 : NULL;
    pool->workers = workers ? workers : pool->workers;
    while (workers && pool->worker_count < count && (workers[pool->worker_count + 1] = tracks_open_shared())) {
        pool->worker_count++;
        process->worker_count++;
    }
    return pool->worker_count == count;
}

static struct team *find_team(const struct pool *pool, uint32_t size) {
    struct team *team = __atomic_load_n(&pool->teams, __ATOMIC_ACQUIRE);
    while (team && team->size != size)
        team = team->next;
    return team;
}

/* One that cannot be recorded has no id, so that its members do not try again. */
static void add_team(struct pool *pool, uint32_t size) {
    void *block = NULL;
    struct team *team = allocate_lines(sizeof *team + size * sizeof(struct member), &block);
    if (!team)
        return;
    struct entry *entries = heap_allocate(size * sizeof *entries);
    team->id = entries && add_workers(pool, size - 1) ? ++process->team_count : 0;
    team->size = size;
    team->next = pool->teams;
    team->pool = pool;
    team->block = block;
    for (uint32_t number = 0; team->id && number < size; number++) {
        struct track *track = number == 0 ? pool->master : pool->workers[number];
        team->members[number] = (struct member){team, track, .number = number};
        entries[number] = (struct entry){ENTRY_MEMBER, .member = {team->id, number, track->index}};
    }
    if (team->id)
        thread_sources.host->sampling->define(entries, size);
    heap_free(entries);
    __atomic_store_n(&pool->teams, team, __ATOMIC_RELEASE);
}

struct team_request {
    struct pool *pool;
    uint32_t size;
};

static void ensure_team(void *data) {
    const struct team_request *request = data;
    pthread_mutex_lock(&process->lock);
    if (!find_team(request->pool, request->size))
        add_team(request->pool, request->size);
    pthread_mutex_unlock(&process->lock);
}

/* libgomp decides on the size after the fork, so whichever member comes first makes the team. */
__attribute__((noinline, cold)) static struct team *make_team(struct pool *pool, uint32_t size) {
    thread_sources.host->visit(ensure_team, &(struct team_request){pool, size});
    struct team *team = find_team(pool, size);
    if (!team || !team->id)
        tracks_note("Some of OpenMP's regions are missing, since the program has had more than 4095 workers",
                    &process->has_told_of_limit);
    return team;
}

static void end_pools(struct track *track) {
    for (struct pool *pool; (pool = track->pools);) {
        track->pools = pool->next;
        for (uint32_t number = 1; number <= pool->worker_count; number++)
            tracks_close_shared(pool->workers[number]);
        for (struct team *team; (team = pool->teams);) {
            pool->teams = team->next;
            heap_free(team->block);
        }
        heap_free((void *)pool->workers);
        heap_free(pool->block);
    }
}

static struct pool *pool_of(struct track *master, uint32_t level) {
    struct pool *pool = master->pools;
    while (pool && pool->level != level)
        pool = pool->next;
    void *block = NULL;
    if (!pool && (pool = allocate_lines(sizeof *pool, &block))) {
        *pool = (struct pool){.master = master, .next = master->pools, .block = block, .level = level};
        master->pools = pool;
    }
    return pool;
}

/* The end of a region */

static void leave_region(struct track *track, const struct member *member) {
    const struct team *team = member->team;
    while (track->depth >= member->depth) {
        const struct instance *top = track_top(track);
        struct ending ending = barrier_ending(team->closing, top, team->join_ticks);
        if (top->kind.role != ROLE_IMPLICIT_BARRIER)
            ending = (struct ending){team->join_ticks, .must_be_written = ending.must_be_written};
        track_leave(track, &ending);
    }
}

static void leave_team(struct track *track) {
    const struct member *member = track->waiting_member;
    if (__atomic_load_n(&member->team->joins, __ATOMIC_ACQUIRE) != member->joins_before) {
        leave_region(track, member);
        track->waiting_member = NULL;
    }
}

/* Borrowing */

static void step_in(struct member *member) {
    member->outer = own_member;
    own_member = member;
    if (member->number == 0)
        return;
    if (!thread_variable)
        thread_variable = thread_sources.host->thread_variable();
    member->outer_track = own_track;
    member->outer_thread = *thread_variable;
    own_track = member->track;
    *thread_variable = member->track->thread;
}

void member_step_out(void) {
    const struct member *member = own_member;
    own_member = member->outer;
    if (member->number > 0 && member->track->is_live) {
        own_track = member->outer_track;
        *thread_variable = member->outer_thread;
    }
}

bool member_return(void) {
    if (own_member || !arrived_member || unrecorded_depth > 0 || !arrived_member->track->is_live)
        return false;
    step_in(arrived_member);
    return true;
}

static void claim(void *data) {
    struct track *track = data;
    track->system_id = thread_sources.host->tracks->claim_shared(track->thread);
}

/* Regions */

static void begin_unrecorded(void) {
    if (unrecorded_depth++ == 0)
        member_outside = own_member;
    own_member = NULL;
}

static void end_unrecorded(void) {
    if (unrecorded_depth > 0 && --unrecorded_depth == 0)
        own_member = member_outside;
}

struct pool *region_fork(uintptr_t code, uintptr_t call, uintptr_t return_address) {
    enum { INSTANCES_OF_REGION = 3 };
    struct track *track = unrecorded_depth == 0 ? tracks_lock_own() : NULL;
    const struct member *outer = own_member;
    struct pool *pool = NULL;
    if (track && track->depth + INSTANCES_OF_REGION < MOST_OPEN_INSTANCES && track_take_ring(track) &&
        thread_sources.host->sampling->has_journal())
        pool = pool_of(track, outer && outer->number == 0 ? outer->team->pool->level + 1 : 0);
    if (pool) {
        track_prepare(track);
        uint32_t unloads = __atomic_load_n(thread_sources.host->unloads, __ATOMIC_RELAXED);
        if (pool->code != code || pool->unloads != unloads) {
            pool->code = code;
            pool->call = call;
            pool->unloads = unloads;
            pool->region = site_of(CONSTRUCT_PARALLEL, code, call).region;
            pool->barrier_region = site_of(CONSTRUCT_IMPLICIT_BARRIER, code, call).region;
        }
        pool->callers = track_callers(track, return_address);
        pool->is_folding = track->is_folding;
        pool->write_count = track->write_count;
        pool->fork_ticks = ticks_now();
        is_forking_team = true;
    } else {
        begin_unrecorded();
    }
    if (track)
        track_unlock(track);
    return pool;
}

/* A worker's folds end when its master's do, so that they lie in the master's stage and event. */
static void follow_master(struct track *track, const struct pool *pool) {
    if (track->waiting_member)
        leave_team(track);
    if (track->masters_write_count != pool->write_count)
        track_write_held(track);
    track->masters_write_count = pool->write_count;
    track->is_folding |= pool->is_folding;
    if (__builtin_expect(!track->system_id, 0))
        thread_sources.host->visit(claim, track);
}

void region_expect(void) {
    if (last_join)
        __builtin_prefetch(last_join);
}

void region_begin(struct pool *pool, uint32_t number, uint32_t size) {
    is_forking_team = false;
    if (number > 0)
        arrived_member = own_member = NULL;
    if (!pool)
        return;
    struct team *team = find_team(pool, size);
    if (__builtin_expect(!team, 0))
        team = make_team(pool, size);
    struct member *member = team && team->id ? &team->members[number] : NULL;
    if (!member || !track_lock(member->track)) {
        if (number == 0)
            begin_unrecorded();
        return;
    }
    struct track *track = member->track;
    step_in(member);
    if (number > 0) {
        follow_master(track, pool);
        track_prepare(track);
    }
    prefetch_to_write(&member->arrival_ticks);
    member->joins_before = team->joins;
    member->fork_ticks = pool->fork_ticks;
    member->closing_barrier =
        (struct instance_kind){pool->barrier_region, pool->callers, .role = ROLE_IMPLICIT_BARRIER};
    member->task = (uint64_t)number << 32;
    struct instance_kind kind = {pool->region, 0, team->id, number == 0 ? (uint16_t)size : 0, .role = ROLE_PARALLEL};
    track_push(track, kind, ticks_now())->fork_ticks = number == 0 ? pool->fork_ticks : 0;
    member->depth = track->depth;
    track_enter(track);
    track_unlock(track);
}

void region_arrive(void) {
    struct member *member = own_member;
    if (!member || member->team->size == 1)
        return;
    struct track *track = member->track;
    if (track_lock(track)) {
        track_prepare(track);
        uint64_t ticks = ticks_now();
        while (track->depth > member->depth)
            track_leave(track, &(struct ending){.ticks = ticks});
        member->arrival_ticks = ticks;
        member->system_id = track->system_id;
        track_push(track, member->closing_barrier, ticks);
        track_enter(track);
        track->waiting_member = member->number > 0 ? member : NULL;
        track_unlock(track);
    }
    if (member->number > 0) {
        arrived_member = member;
        last_join = &member->team->joins;
        member_step_out();
    }
}

struct pool *region_innermost(void) {
    return own_member ? own_member->team->pool : NULL;
}

/* After a cancellation, some members have not come to a barrier. */
static void complete_round(struct barrier *barrier, uint32_t size) {
    uint32_t missing = size - (uint32_t)(barrier->arrivals % size);
    if (missing < size)
        barrier->arrivals += missing;
}

static struct opening last_arrival(const struct team *team) {
    const struct member *last = team->members;
    for (const struct member *member = last + 1; member < team->members + team->size; member++)
        last = member->arrival_ticks > last->arrival_ticks ? member : last;
    return (struct opening){last->arrival_ticks, .system_id = last->system_id};
}

void region_join(struct pool *pool) {
    struct member *member = own_member;
    if (!pool || !member) {
        end_unrecorded();
        return;
    }
    struct team *team = member->team;
    struct track *track = member->track;
    __builtin_prefetch(&team->members[team->size - 1].arrival_ticks);
    prefetch_to_write(&team->joins);
    prefetch_to_write(pool);
    if (track_lock(track)) {
        team->join_ticks = ticks_now();
        team->closing = last_arrival(team);
        team->closing.is_folded =
            track->is_folding && ticks_between(member->fork_ticks, team->join_ticks) < track->short_ticks;
        complete_round(&team->barrier, team->size);
        __atomic_store_n(&team->joins, team->joins + 1, __ATOMIC_RELEASE);
        leave_region(track, member);
        track_unlock(track);
    }
    member_step_out();
}

bool teams_start(void) {
    tracks_start();
    if (thread_sources.has_openmp && !__atomic_load_n(&process, __ATOMIC_ACQUIRE)) {
        track_callbacks.leave_team = leave_team;
        track_callbacks.end_pools = end_pools;
        struct process_teams *none = NULL;
        __atomic_compare_exchange_n(&process, &none, heap_pages_wiped_by_fork(sizeof *process), false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE);
    }
    return __atomic_load_n(&process, __ATOMIC_ACQUIRE) != NULL;
}
