/* A wait ends with another thread's record. Where that is left out, the waiter reads its time from the object, and
 * gives its wait outright. */
#include "recorder/sources/threads/waits.h"

#include "recorder/sources/threads/joining.h"

static uint64_t load(const uint64_t *word) {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static const void *address_of(const struct object *object) {
    return (const void *)object->address; /* NOLINT(performance-no-int-to-ptr) */
}

static void watch(const struct object *object, int change) {
    __atomic_add_fetch(watchers_of(address_of(object)), (uint32_t)change, __ATOMIC_SEQ_CST);
}

static bool has_waiters(const struct object *object) {
    return __atomic_load_n(&object->waiters, __ATOMIC_RELAXED) > 0;
}

void object_give(struct object *object, uint32_t system_id, uint64_t ticks, bool is_written) {
    __atomic_store_n(&object->giver, system_id, __ATOMIC_RELAXED);
    __atomic_store_n(&object->given, 2 * ticks + is_written, __ATOMIC_RELAXED);
    __atomic_store_n(&object->since_ticks, ticks, __ATOMIC_RELAXED);
}

/* Waiting */

void wait_begin(struct wait *wait, struct track *track, const struct wait_request *request) {
    struct object *object = track_can_record(track) ? object_get(request->address) : NULL;
    if (object) {
        uint64_t ticks = request->ticks;
        *wait = (struct wait){
            track, object, NULL, track->depth + 1, 0, track->remembered_count, request->blocker, request->kind};
        if (__atomic_fetch_add(&object->waiters, 1, __ATOMIC_RELAXED) == 0)
            __atomic_store_n(&object->since_ticks, ticks, __ATOMIC_RELAXED);
        watch(object, 1);
        struct instance *call =
            track_push(track,
                       (struct instance_kind){request->region, request->callers, .role = request->role,
                                              .blocks_on = (uint8_t)(request->blocker + 1)},
                       ticks);
        call->object = request->blocker == BLOCKER_LOCK     ? object->id
                       : request->blocker == BLOCKER_THREAD ? __atomic_load_n(&object->thread_id, __ATOMIC_RELAXED)
                                                            : object->address;
        call->holder = request->holder;
        if (request->blocker == BLOCKER_BARRIER && object->size)
            wait->round = barrier_arrive(&object->barrier, object->size, track, 0, ticks);
        track_enter(track);
    }
    track_unlock(track);
}

static struct deed acquire_of(struct object *lock, enum region_kind kind) {
    return (struct deed){SLOT_ACQUIRE, kind,
                         (uint64_t)lock->id << 32 | __atomic_add_fetch(&lock->order, 1, __ATOMIC_RELAXED)};
}

/* A thread may have ended before the call. Without any giver, all of the call is a wait. */
static struct ending ending_of(const struct wait *wait, const struct instance *call, bool has_got, uint64_t ticks) {
    struct object *object = wait->object;
    if (wait->blocker == BLOCKER_BARRIER)
        return barrier_ending(barrier_opening(&object->barrier, wait->round ? wait->round : UINT32_MAX), call, ticks);
    uint64_t given = load(&object->given);
    bool is_given = has_got && (given / 2 >= call->enter_ticks || (wait->blocker == BLOCKER_THREAD && given));
    struct ending ending = {.ticks = ticks,
                            .may_wait = true,
                            .lacks_partner = is_given && given % 2 == 0,
                            .awaited = is_given ? __atomic_load_n(&object->giver, __ATOMIC_RELAXED) : 0,
                            .waited_ticks =
                                ticks_between(call->enter_ticks, is_given ? least(given / 2, ticks) : ticks)};
    if (has_got)
        ending.deed = wait->blocker == BLOCKER_LOCK ? acquire_of(object, wait->kind)
                      : wait->blocker == BLOCKER_THREAD
                          ? (struct deed){SLOT_THREAD_JOINED, ALL_THREADS_TEAM, call->object}
                          : (struct deed){SLOT_WOKEN, 0, call->object};
    return ending;
}

/* Once it remembers many, a wait that nobody has ended only lengthens the one before. That one's Leave comes last. */
static void remember_timeout(struct track *track, uint32_t begin) {
    struct slot *slots = track->remembered;
    if (begin > MOST_REMEMBERED_SLOTS / 4 && begin == track->timeout_end && begin < track->remembered_count) {
        slots[begin - 1].value += ticks_between(slots[begin].value, slots[track->remembered_count - 1].value);
        track->remembered_count = begin;
    }
    if (begin < track->remembered_count)
        track->timeout_end = track->remembered_count;
}

/* A thread that only parks gets no ring. A pool's thread is also woken in order to end, so it has to come back for
 * more. */
static void judge_sleeper(const struct wait *wait, bool was_woken) {
    struct track *track = wait->track;
    if (!was_woken)
        remember_timeout(track, wait->remembered_at);
    else if (thread_owner != OWNED_BY_POOL)
        track_ask_for_ring(track);
    track->was_woken |= was_woken;
}

/* A release that is reported late must not seem to come after this acquisition. */
static uint64_t ticks_of_taking(const struct wait *wait) {
    if (wait->kind == REGION_OPENMP) {
        __atomic_store_n(&wait->object->taker, wait->track->system_id, __ATOMIC_RELAXED);
        __atomic_store_n(&wait->object->taken_ticks, ticks_now(), __ATOMIC_SEQ_CST);
    }
    return ticks_now();
}

static void let_go(struct object *object) {
    watch(object, -1);
    object_unpin(object);
}

static struct held_lock remove_lock(struct track *track, uint32_t at) {
    struct held_lock lock = track->locks[at];
    for (track->lock_count--; at < track->lock_count; at++)
        track->locks[at] = track->locks[at + 1];
    return lock;
}

/* The track takes over a pin and a watch. Its oldest lock may have been released by another thread. */
static void hold(struct track *track, struct held_lock lock, uint64_t ticks) {
    if (track->lock_count == MOST_HELD_LOCKS)
        let_go(remove_lock(track, 0).object);
    track_hold_lock(track, lock, ticks);
}

/* The mutex of a woken thread, pinned, if its release after the signal is on record. */
static struct object *find_awaited_mutex(const struct wait *wait, const struct ending *ending) {
    struct object *lock = wait->mutex && ending->deed.kind && !ending->lacks_partner ? object_find(wait->mutex) : NULL;
    uint64_t given = lock ? load(&lock->given) : 0;
    if (given % 2 == 1 && given > load(&wait->object->given))
        return lock;
    if (lock)
        object_unpin(lock);
    return NULL;
}

void wait_end(struct wait *wait, bool has_got) {
    struct track *track = wait->track;
    struct object *object = wait->object;
    if (!track || !track->is_live) {
        wait->track = NULL;
        return;
    }
    bool is_taken = has_got && wait->blocker == BLOCKER_LOCK;
    bool is_held = false;
    uint64_t ticks = is_taken ? ticks_of_taking(wait) : ticks_now();
    __atomic_sub_fetch(&object->waiters, 1, __ATOMIC_RELAXED);
    if (track_lock(track)) {
        while (track->depth > wait->depth)
            track_leave(track, &(struct ending){.ticks = ticks});
        if (track->depth == wait->depth) {
            struct ending ending = ending_of(wait, track_top(track), has_got, ticks);
            is_held = is_taken && !track_top(track)->is_silent && track->thread;
            struct object *mutex =
                track->thread && !track_top(track)->is_silent ? find_awaited_mutex(wait, &ending) : NULL;
            if (mutex)
                ending.relock = acquire_of(mutex, wait->kind);
            bool is_written = track_leave(track, &ending);
            if (mutex) {
                watch(mutex, 1);
                hold(track, (struct held_lock){mutex, ending.relock, is_written}, ticks);
            }
            if (is_held)
                hold(track, (struct held_lock){object, ending.deed, is_written && !ending.lacks_partner}, ticks);
            if (!track->thread && wait->blocker == BLOCKER_SIGNAL)
                judge_sleeper(wait, has_got);
        }
        track_unlock(track);
    }
    if (!is_held)
        let_go(object);
    wait->track = NULL;
}

/* Giving and taking */

void waits_note_acquire(const void *address, enum region_kind kind) {
    struct object *lock = object_find(address);
    struct track *track = lock && has_waiters(lock) ? tracks_lock_own() : NULL;
    if (track)
        track_prepare(track);
    if (track && track->thread && !track->is_paused &&
        !(track->lock_count > 0 && track->locks[track->lock_count - 1].object == lock)) {
        watch(lock, 1);
        hold(track, (struct held_lock){lock, acquire_of(lock, kind), false}, ticks_now());
    } else if (lock) {
        object_unpin(lock);
    }
    if (track)
        track_unlock(track);
}

static uint64_t ticks_of_late_release(const struct track *track, const struct object *lock) {
    uint64_t ticks = ticks_now();
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    uint64_t taken_ticks = load(&lock->taken_ticks);
    bool is_taken =
        taken_ticks > load(&lock->since_ticks) && __atomic_load_n(&lock->taker, __ATOMIC_RELAXED) != track->system_id;
    return is_taken ? least(ticks, taken_ticks) : ticks;
}

uint64_t waits_ticks_of_release(const void *address) {
    struct object *lock = own_track && may_be_watched(address) ? object_find(address) : NULL;
    uint64_t ticks = lock ? ticks_of_late_release(own_track, lock) : ticks_now();
    if (lock)
        object_unpin(lock);
    return ticks;
}

/* A record that ends a long wait is needed even in a flood. A thread that others wait for earns a ring. */
static void give(struct track *track, struct object *object, struct deed deed, bool is_needed,
                 enum release_manner manner) {
    if (!track) {
        object_give(object, 0, ticks_now(), false);
        return;
    }
    if (!track->thread && manner != RELEASE_INSIDE_ALLOCATOR && track_is_old(track, ticks_now()))
        track_ask_for_ring(track);
    if (manner != RELEASE_IS_DONE)
        track_prepare(track);
    uint64_t ticks = manner == RELEASE_IS_DONE ? ticks_of_late_release(track, object) : ticks_now();
    is_needed |= ticks_between(load(&object->since_ticks), ticks) >= track->short_ticks;
    object_give(object, track->system_id, ticks,
                track->thread && !track->is_paused && track_record(track, deed, ticks, is_needed));
}

void waits_note_release(const void *address, enum region_kind kind, enum release_manner manner) {
    struct object *lock = object_find(address);
    if (!lock)
        return;
    struct track *track = own_track || has_waiters(lock) ? tracks_lock_own() : NULL;
    struct held_lock held = {0};
    for (uint32_t at = track ? track->lock_count : 0; !held.object && at > 0; at--)
        if (track->locks[at - 1].object == lock)
            held = remove_lock(track, at - 1);
    uint32_t order = held.object ? (uint32_t)held.acquire.object : __atomic_load_n(&lock->order, __ATOMIC_RELAXED);
    bool is_awaited =
        has_waiters(lock) || (manner == RELEASE_IS_DONE && load(&lock->taken_ticks) > load(&lock->since_ticks));
    if (held.object || is_awaited)
        give(track, lock, (struct deed){SLOT_RELEASE, kind, (uint64_t)lock->id << 32 | order}, held.is_written, manner);
    if (track)
        track_unlock(track);
    if (held.object)
        let_go(lock);
    object_unpin(lock);
}

const void *waits_note_signal(const void *address) {
    struct object *object = object_find(address);
    if (!object)
        return NULL;
    const void *mutex = has_waiters(object) ? __atomic_load_n(&object->mutex, __ATOMIC_RELAXED) : NULL;
    if (has_waiters(object)) {
        struct track *track = tracks_lock_own();
        give(track, object, (struct deed){SLOT_SIGNAL, 0, object->address}, false, RELEASE_COMES);
        if (track)
            track_unlock(track);
    }
    object_unpin(object);
    return mutex;
}

void waits_note_late_unlock(const void *mutex, uint64_t signal_ticks) {
    struct track *track = tracks_lock_own();
    if (!track)
        return;
    struct object *lock = ticks_between(signal_ticks, ticks_now()) >= track->short_ticks ? object_get(mutex) : NULL;
    if (lock) {
        if (load(&lock->given) / 2 < signal_ticks)
            give(track, lock, (struct deed){SLOT_RELEASE, REGION_PTHREAD, (uint64_t)lock->id << 32 | lock->order}, true,
                 RELEASE_INSIDE_ALLOCATOR);
        object_unpin(lock);
    }
    track_unlock(track);
}
