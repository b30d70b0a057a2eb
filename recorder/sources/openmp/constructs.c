/* Loops, barriers and tasks as instances on the member's track. */
#include "recorder/sources/openmp/constructs.h"

/* A handle is a region of 24 bits, its creator's number and a count. Its highest bit stays free. */
enum { COUNT_BITS = 27, REGION_SHIFT = COUNT_BITS + TEAM_SIZE_BITS };

/* After a tail call the runtime sees no address of the construct, which then goes by its parallel region's. */
struct instance_kind construct_kind(struct track *track, enum construct construct, uintptr_t code, uintptr_t call,
                                    uintptr_t return_address) {
    struct site site = code ? site_of(construct, code, call) : (struct site){.owner = OWNED_BY_RUNTIME};
    struct instance_kind kind = {site.region, .role = role_of(construct)};
    const struct member *member = site.owner == OWNED_BY_RUNTIME ? own_member : NULL;
    if (member)
        kind.region = site_of(construct, member->team->pool->code, member->team->pool->call).region;
    if (return_address)
        kind.callers = member ? member->closing_barrier.callers : track_callers(track, return_address);
    return kind;
}

static bool has_room(struct track *track) {
    static bool has_told;
    if (__builtin_expect(track_has_room(track), 1))
        return true;
    tracks_note("OpenMP's constructs are nested more than 2048 deep. The time of those inside counts towards the "
                "outer ones",
                &has_told);
    track->unlisted_count++;
    return false;
}

/* Whether the innermost instance is on the track. */
static bool is_listed(struct track *track) {
    if (__builtin_expect(track->unlisted_count == 0, 1))
        return true;
    track->unlisted_count--;
    return false;
}

static void begin(enum construct construct, uintptr_t code, uintptr_t call, uintptr_t return_address) {
    if (construct == CONSTRUCT_BARRIER && own_member)
        prefetch_to_write(&own_member->team->barrier);
    struct member *member = member_lock();
    if (!member)
        return;
    struct track *track = member->track;
    struct team *team = member->team;
    enum region_role role = role_of(construct);
    if (has_room(track) && !(role == ROLE_BARRIER && team->size == 1)) {
        track_prepare(track);
        uint64_t ticks = ticks_now();
        struct instance_kind kind = construct_kind(track, construct, code, call, return_address);
        if (role == ROLE_BARRIER)
            member->barrier_round = barrier_arrive(&team->barrier, team->size, track, member->fork_ticks, ticks);
        track_push(track, kind, ticks);
        track_enter(track);
    }
    track_unlock(track);
}

void construct_begin(enum construct construct, uintptr_t call, uintptr_t return_address) {
    begin(construct, call, call, return_address);
}

void construct_begin_combined(const struct pool *pool) {
    begin(pool->combined, pool->code, pool->call, 0);
}

static struct ending ending_of_task_wait(const struct member *member, const struct instance *call, uint64_t ticks) {
    uint64_t end = __atomic_load_n(&member->task_end, __ATOMIC_RELAXED);
    return (struct ending){.ticks = ticks,
                           .may_wait = true,
                           .lacks_partner = end / 2 >= call->enter_ticks && end % 2 == 0,
                           .awaited = __atomic_load_n(&member->task_ender, __ATOMIC_RELAXED),
                           .waited_ticks = ticks_between(call->enter_ticks + call->task_ticks, least(end / 2, ticks))};
}

void construct_end_block(enum region_role role, uint64_t ticks) {
    struct member *member = member_lock();
    if (!member)
        return;
    struct track *track = member->track;
    const struct instance *top = track_top(track);
    if (is_listed(track) && top->kind.role == role) {
        struct ending ending = {.ticks = ticks};
        if (role == ROLE_BARRIER)
            ending = barrier_ending(barrier_opening(&member->team->barrier, member->barrier_round), top, ending.ticks);
        else if (role == ROLE_TASK_WAIT)
            ending = ending_of_task_wait(member, top, ending.ticks);
        track_leave(track, &ending);
    }
    track_unlock(track);
}

void construct_end(enum region_role role) {
    if (!own_member)
        return;
    if (role == ROLE_BARRIER)
        __builtin_prefetch(&own_member->team->barrier);
    construct_end_block(role, ticks_now());
}

void construct_end_work(void) {
    const struct member *member = own_member;
    enum region_role role = member ? track_top(member->track)->kind.role : ROLE_FUNCTION;
    if (role == ROLE_LOOP || role == ROLE_SECTIONS)
        construct_end(role);
}

void construct_add_barrier(uintptr_t call, uint64_t begin_ticks) {
    struct member *member = member_lock();
    if (!member)
        return;
    struct track *track = member->track;
    if (track_has_room(track) && member->team->size > 1) {
        uint64_t ticks = ticks_now();
        track_push(track, construct_kind(track, CONSTRUCT_BARRIER, call, call, 0), begin_ticks);
        track_enter(track);
        track_leave(track, &(struct ending){ticks, .must_be_written = true});
    }
    track_unlock(track);
}

/* Tasks */

static uint64_t task_of(task_handle handle) {
    return (handle >> COUNT_BITS & ((1 << TEAM_SIZE_BITS) - 1)) << 32 | (handle & ((1 << COUNT_BITS) - 1));
}

static task_handle number_task(struct member *member, task_handle region_bits) {
    member->task_count = member->task_count % ((1 << COUNT_BITS) - 1) + 1;
    task_handle handle = region_bits | (task_handle)member->number << COUNT_BITS | member->task_count;
    if (!member->track->is_paused)
        track_record(member->track, (struct deed){SLOT_TASK_CREATE, member->team->id, task_of(handle)}, ticks_now(),
                     false);
    return handle;
}

task_handle task_create(uintptr_t code, uintptr_t call, bool is_of_loop) {
    struct member *member = member_lock();
    if (!member)
        return 0;
    track_prepare(member->track);
    task_handle handle = (task_handle)construct_kind(member->track, CONSTRUCT_TASK, code, call, 0).region
                         << REGION_SHIFT;
    if (handle)
        handle = is_of_loop ? handle | (task_handle)member->number << COUNT_BITS : number_task(member, handle);
    track_unlock(member->track);
    return handle;
}

bool task_begin(task_handle task) {
    bool has_returned = task && member_return();
    struct member *member = task ? member_lock() : NULL;
    if (!member) {
        if (has_returned)
            member_step_out();
        return false;
    }
    struct track *track = member->track;
    if (has_room(track)) {
        track_prepare(track);
        uint32_t creator = (uint32_t)(task_of(task) >> 32);
        if ((uint32_t)task_of(task) == 0)
            task = number_task(member, task >> REGION_SHIFT << REGION_SHIFT);
        struct instance *instance =
            track_push(track, (struct instance_kind){(uint32_t)(task >> REGION_SHIFT), .role = ROLE_TASK}, ticks_now());
        instance->holder = member->team->id;
        instance->creator = (uint16_t)creator;
        instance->outer_task = member->task;
        instance->object = member->task = task_of(task);
        track_enter(track);
    }
    track_unlock(track);
    return true;
}

void task_end(bool is_complete) {
    struct member *member = member_lock();
    if (!member)
        return;
    struct track *track = member->track;
    struct team *team = member->team;
    const struct instance *top = track_top(track);
    if (is_listed(track) && top->kind.role == ROLE_TASK) {
        uint64_t ticks = ticks_now();
        uint32_t creator = top->creator;
        member->task = top->outer_task;
        bool is_written = track_leave(
            track, &(struct ending){ticks, .deed = {is_complete ? SLOT_TASK_COMPLETE : 0, team->id, top->object}});
        if (creator != member->number && creator < team->size) {
            __atomic_store_n(&team->members[creator].task_ender, track->system_id, __ATOMIC_RELAXED);
            __atomic_store_n(&team->members[creator].task_end, 2 * ticks + is_written, __ATOMIC_RELAXED);
        }
    }
    bool is_back = track->waiting_member == member && track_top(track)->kind.role == ROLE_IMPLICIT_BARRIER &&
                   track->depth == member->depth + 1;
    track_unlock(track);
    if (is_back)
        member_step_out();
}
