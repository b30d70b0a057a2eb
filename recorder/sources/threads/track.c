/* Decides what is folded, and turns instances and folds into slots. */
#include "recorder/sources/threads/track.h"

#include "formats/base/vector.h"

void track_start(struct track *track, uint64_t ticks, uint64_t ticks_per_ms, bool may_fold) {
    track->window_start_ticks = ticks;
    track->short_ticks = ticks_per_ms / SHORTS_PER_MS;
    track->free_count = may_fold ? FREE_COUNT : UINT32_MAX;
}

/* Slots */

static void empty_ring(void *thread) {
    spur_internal_host()->tracks->flush_other(thread);
}

/* The thread's own flush is stamped with the present time, and records of the past could not follow it. So that is
 * left to track_make_room, and this one goes without. */
__attribute__((cold)) static bool flush_in_the_past(struct track *track) {
    if (!spur_internal_host()->sampling->has_journal())
        return false;
    if (track->is_written_for)
        empty_ring(track->thread);
    else
        spur_internal_host()->visit(empty_ring, track->thread);
    return track->thread->ring->state.used == 0;
}

static void remember(struct track *track, const struct slot *slots, uint32_t count) {
    for (uint32_t i = 0; i < count && track->remembered_count < MOST_REMEMBERED_SLOTS; i++)
        track->remembered[track->remembered_count++] = slots[i];
}

static inline __attribute__((always_inline)) void put(struct track *track, const struct slot *slots, uint32_t count) {
    if (__builtin_expect(!track->thread, 0)) {
        remember(track, slots, count);
        return;
    }
    if (__builtin_expect(track->thread->ring->state.used + count > RING_SLOTS, 0) && !flush_in_the_past(track))
        return;
    struct ring *ring = track->thread->ring;
    uint32_t at = ring->state.used;
    for (uint32_t i = 0; i < count; i++)
        ring_put(ring, at + i, slots[i].kind, slots[i].reference, slots[i].value);
    ring_publish(ring, track->own_used = at + count);
}

#define PUT(track, ...) put(track, (const struct slot[]){__VA_ARGS__}, LENGTH(((const struct slot[]){__VA_ARGS__})))

/* A time of 0 is that of the record before. */
static void put_deed(struct track *track, struct deed deed, uint32_t system_id, uint64_t ticks) {
    PUT(track, {deed.kind | (ticks ? SLOT_TIMED : 0), deed.reference, ticks}, {SLOT_MORE, system_id, deed.object});
}

static void put_one(struct track *track, uint32_t kind, uint32_t reference, uint64_t ticks) {
    PUT(track, {kind | (ticks ? SLOT_TIMED : 0), reference, ticks});
}

static void put_enter(struct track *track, const struct instance_kind *kind, uint64_t ticks) {
    if (kind->callers)
        PUT(track, {SLOT_ENTER | SLOT_TIMED, kind->region, ticks}, {SLOT_MORE, kind->callers, 0});
    else
        PUT(track, {SLOT_ENTER | SLOT_TIMED, kind->region, ticks});
}

static void put_team_begin(struct track *track, const struct instance_kind *kind, uint64_t fork_ticks, uint64_t ticks) {
    if (kind->forked)
        put_one(track, SLOT_FORK, kind->forked, fork_ticks);
    put_one(track, SLOT_TEAM_BEGIN, kind->team, ticks);
}

static void put_team_end(struct track *track, const struct instance_kind *kind) {
    put_one(track, SLOT_TEAM_END, kind->team, 0);
    if (kind->forked)
        put_one(track, SLOT_JOIN, 0, 0);
}

static void put_waited(struct track *track, uint32_t awaited, uint64_t waited_ticks, uint64_t ticks) {
    put_deed(track, (struct deed){SLOT_WAITED, 0, waited_ticks}, awaited, ticks);
}

static void put_file_call(struct track *track, const struct instance_kind *kind, uint64_t bytes) {
    put_deed(track, (struct deed){SLOT_FILE_CALL, kind->file, bytes}, kind->file_call, 0);
}

static void put_file_done(struct track *track, const struct instance_kind *kind, uint64_t bytes, uint64_t ticks) {
    uint64_t value = kind->file_call == FILE_CALL_OPEN ? kind->outcome - 1U : bytes;
    put_deed(track, (struct deed){SLOT_FILE_DONE, kind->file, value}, kind->file_call, ticks);
}

/* Folds */

static uint64_t ticks_of(const struct folds *folds, uint16_t list) {
    uint64_t ticks = 0;
    for (; list; list = folds->items[list].next)
        ticks += folds->items[list].ticks;
    return ticks;
}

/* A fold's own time comes before its children, as a region's work does before its barrier. */
static void put_folds(struct track *track, uint16_t list, uint64_t ticks) {
    for (const struct fold *fold; list; list = fold->next) {
        fold = &track->folds.items[list];
        uint64_t own_ticks = ticks_between(ticks_of(&track->folds, fold->children), fold->ticks);
        if (fold->kind.team)
            put_team_begin(track, &fold->kind, ticks, ticks);
        if (fold->calls > 1)
            PUT(track, {SLOT_FOLD | SLOT_TIMED, 0, ticks}, {SLOT_MORE, 0, fold->calls},
                {SLOT_MORE, 0, fold->squared_ticks},
                {SLOT_MORE, 0, (uint64_t)fold->shortest_ticks << 32 | fold->longest_ticks});
        put_enter(track, &fold->kind, ticks);
        if (fold->kind.blocks_on)
            put_deed(track, (struct deed){SLOT_BLOCKED, fold->kind.blocks_on - 1U, fold->object}, 0, 0);
        if (fold->kind.file_call)
            put_file_call(track, &fold->kind, fold->bytes);
        if (fold->may_wait)
            put_waited(track, fold->awaited, least(fold->waited_ticks, own_ticks), 0);
        put_folds(track, fold->children, ticks + own_ticks);
        ticks += fold->ticks;
        if (fold->kind.outcome)
            put_file_done(track, &fold->kind, fold->bytes, ticks);
        put_one(track, SLOT_LEAVE, fold->kind.region, ticks);
        if (fold->kind.team)
            put_team_end(track, &fold->kind);
    }
}

static void mark_held_writes(struct track *track, bool holds) {
    if (track->thread)
        __atomic_store_n(&track->thread->ring->state.holds_writes, holds, __ATOMIC_RELEASE);
}

/* Tasks that run inside a task become its neighbours. A recursion would otherwise give each task a fold of its own. */
static void fold_top(struct track *track, const struct ending *ending, uint64_t ticks) {
    struct instance *instance = track_top(track);
    struct instance *outer = instance - 1;
    if (!outer->folds)
        outer->fold_start_ticks = instance->enter_ticks;
    if (instance->kind.file_call == FILE_CALL_WRITE)
        mark_held_writes(track, true);
    if (instance->is_in_task && instance->folds)
        ticks = ticks_between(folds_move_tasks(&track->folds, &instance->folds, &outer->folds), ticks);
    folds_add(&track->folds, &outer->folds,
              &(struct fold){.kind = instance->kind,
                             .children = instance->folds,
                             .may_wait = ending->may_wait,
                             .calls = 1,
                             .shortest_ticks = (uint32_t)ticks,
                             .longest_ticks = (uint32_t)ticks,
                             .awaited = ending->awaited,
                             .ticks = ticks,
                             .squared_ticks = ticks * ticks,
                             .waited_ticks = ending->waited_ticks,
                             .lead_ticks = ending->waited_ticks,
                             .object = instance->object,
                             .bytes = instance->bytes});
}

/* Instances */

static void read_meters(struct track *track) {
    if (__builtin_expect(track->thread && track->thread->has_meters, 0) && !track->is_written_for)
        spur_internal_host()->meters_read(track->thread);
}

static void put_beginning(struct track *track, const struct instance *instance) {
    const struct instance_kind *kind = &instance->kind;
    read_meters(track);
    if (kind->team)
        put_team_begin(track, kind, instance->fork_ticks, instance->enter_ticks);
    if (kind->role == ROLE_TASK)
        put_deed(track, (struct deed){SLOT_TASK_SWITCH, instance->holder, instance->object}, 0, instance->enter_ticks);
    put_enter(track, kind, instance->enter_ticks);
    if (kind->blocks_on)
        put_deed(track, (struct deed){SLOT_BLOCKED, kind->blocks_on - 1U, instance->object}, instance->holder, 0);
    else if (kind->file_call)
        put_file_call(track, kind, instance->bytes);
    else if (kind->role == ROLE_THREAD_CALL && instance->object)
        put_deed(track, (struct deed){SLOT_THREAD_CREATE, ALL_THREADS_TEAM, instance->object}, 0, 0);
}

static void put_ending(struct track *track, const struct instance *instance, const struct ending *ending) {
    bool is_task = instance->kind.role == ROLE_TASK;
    read_meters(track);
    if (ending->lacks_partner)
        put_waited(track, ending->awaited, ending->waited_ticks, ending->ticks);
    else if (ending->deed.kind && !is_task)
        put_deed(track, ending->deed, 0, ending->ticks);
    else if (instance->kind.outcome)
        put_file_done(track, &instance->kind, instance->bytes, ending->ticks);
    if (ending->relock.kind)
        put_deed(track, ending->relock, 0, 0);
    put_one(track, SLOT_LEAVE, instance->kind.region, ending->ticks);
    if (instance->kind.team)
        put_team_end(track, &instance->kind);
    if (is_task && ending->deed.kind)
        put_deed(track, ending->deed, 0, 0);
    if (is_task)
        put_deed(track, (struct deed){SLOT_TASK_SWITCH, instance->holder, instance->outer_task}, 0, 0);
}

static inline void put_locks(struct track *track) {
    for (struct held_lock *lock = track->locks; lock < track->locks + track->lock_count; lock++) {
        if (!lock->is_written)
            put_deed(track, lock->acquire, 0, 0);
        lock->is_written = true;
    }
}

/* An Acquire must not land in a call that waits for something else. */
void track_write_held(struct track *track) {
    for (uint32_t depth = track->written_depth; depth <= track->depth; depth++) {
        struct instance *instance = &track->open[depth];
        if (depth > track->written_depth && (instance->kind.role < ROLE_PARALLEL || instance->kind.file_call))
            put_locks(track);
        if (depth > track->written_depth && !instance->is_silent)
            put_beginning(track, instance);
        if (instance->folds) {
            put_folds(track, instance->folds, instance->fold_start_ticks);
            instance->folds = 0;
            __atomic_store_n(&track->write_count, track->write_count + 1, __ATOMIC_RELAXED);
        }
    }
    put_locks(track);
    track->written_depth = track->depth;
    if (track->folds.used > 0)
        mark_held_writes(track, false);
    folds_clear(&track->folds);
    if (track->thread)
        __atomic_store_n(&track->thread->holds_back, false, __ATOMIC_RELEASE);
}

void track_write_remembered(struct track *track) {
    for (uint32_t i = 0, count; i < track->remembered_count; i += count) {
        for (count = 1; i + count < track->remembered_count && track->remembered[i + count].kind == SLOT_MORE;)
            count++;
        put(track, &track->remembered[i], count);
    }
    track->remembered_count = track->timeout_end = 0;
}

static inline void notice_other_records(struct track *track, uint32_t depth) {
    if (track->thread && track->thread->ring->state.used != track->own_used) {
        track->own_used = track->thread->ring->state.used;
        track->disturbed_depth = depth;
    }
}

/* Meters are read at each begin and end, which a fold does not have. */
static inline void count_short(struct track *track) {
    track->window_count++;
    if (track->free_count > 0)
        track->free_count -= track->free_count != UINT32_MAX;
    else if (track->window_count >= FLOOD_COUNT && track->thread && !track->thread->has_meters)
        track->is_folding = true;
}

static inline void end_window_if_due(struct track *track, uint64_t ticks) {
    uint64_t window_ticks = SHORTS_PER_WINDOW * track->short_ticks;
    uint64_t passed_ticks = ticks_between(track->window_start_ticks, ticks);
    if (__builtin_expect(passed_ticks < window_ticks, 1))
        return;
    track_write_held(track);
    track->is_folding &= track->window_count * window_ticks >= FLOOD_COUNT * passed_ticks;
    track->window_count = 0;
    track->window_start_ticks = ticks;
}

void track_enter(struct track *track) {
    notice_other_records(track, track->depth - 1);
    if (track->is_folding)
        track_hold_back(track);
    else
        track_write_held(track);
}

void track_enter_tentatively(struct track *track) {
    notice_other_records(track, track->depth - 1);
    if (track->thread)
        track_hold_back(track);
}

void track_withdraw(struct track *track) {
    const struct instance *instance = track_top(track);
    if (track->depth > track->written_depth && !instance->folds)
        track->disturbed_depth = (uint32_t)least(track->disturbed_depth, --track->depth);
    else
        track_leave(track, &(struct ending){.ticks = instance->enter_ticks});
}

bool track_leave(struct track *track, const struct ending *ending) {
    struct instance *instance = track_top(track);
    uint64_t ticks = ticks_between(instance->enter_ticks, ending->ticks);
    bool is_short = ticks < track->short_ticks && !instance->is_silent;
    bool is_folded =
        is_short && track->depth > track->written_depth && !ending->must_be_written && folds_have_room(&track->folds);
    notice_other_records(track, track->depth);
    if (is_folded) {
        fold_top(track, ending, ticks);
    } else {
        track_write_held(track);
        if (!instance->is_silent)
            put_ending(track, instance, ending);
        track->written_depth--;
    }
    if (instance->kind.role == ROLE_TASK)
        instance[-1].task_ticks += ticks;
    if (track->disturbed_depth >= track->depth--)
        track->disturbed_depth = track->depth;
    else if (is_short)
        count_short(track);
    end_window_if_due(track, ending->ticks);
    return !is_folded && !instance->is_silent && track->thread;
}

bool track_record(struct track *track, struct deed deed, uint64_t ticks, bool is_needed) {
    notice_other_records(track, track->depth);
    if (!is_needed)
        count_short(track);
    end_window_if_due(track, ticks);
    if (track->is_folding && !is_needed)
        return false;
    track_write_held(track);
    put_deed(track, deed, 0, ticks);
    return track->thread != NULL;
}

void track_hold_lock(struct track *track, struct held_lock lock, uint64_t ticks) {
    if (!lock.is_written && track->is_folding)
        track_hold_back(track);
    else if (!lock.is_written)
        lock.is_written = track_record(track, lock.acquire, ticks, true);
    track->locks[track->lock_count++] = lock;
}

void track_resume(struct track *track, uint64_t ticks) {
    track_write_held(track);
    for (struct instance *instance = track->open + 1; instance <= track_top(track); instance++) {
        if (instance->is_silent && instance->kind.team && instance->kind.region) {
            instance->is_silent = false;
            instance->fork_ticks = instance->enter_ticks = ticks;
            put_beginning(track, instance);
        }
    }
}

void track_make_room(struct track *track) {
    track_write_held(track);
    if (spur_internal_host()->sampling->has_journal())
        track->thread->flush(track->thread);
    track->own_used = track->thread->ring->state.used;
}
