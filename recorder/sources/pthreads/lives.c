/* A thread's object (objects.h) goes by its pthread_t, and tells whoever joins it its id and when it has ended. */
#include "recorder/sources/pthreads/lives.h"

#include "recorder/sources/pthreads/calls.h"
#include "recorder/sources/threads/joining.h"

static const void *address_of(pthread_t thread) {
    return (const void *)thread; /* NOLINT(performance-no-int-to-ptr) */
}

/* Both the creator and the thread do this, since either may be the first to hand its pthread_t on. A later thread may
 * have the same by the time that the creator comes. */
static void introduce(pthread_t thread, uint32_t id) {
    struct object *object = object_get(address_of(thread));
    if (!object)
        return;
    if (__atomic_load_n(&object->thread_id, __ATOMIC_RELAXED) < id)
        __atomic_store_n(&object->thread_id, id, __ATOMIC_RELAXED);
    object_unpin(object);
}

/* A thread that was woken and has not got a ring is a pool's, or the process is ending. */
static void end_thread(struct track *track) {
    uint64_t ticks = ticks_now();
    if (track->is_main || (thread_owner == OWNED_BY_PROGRAM && !track->was_woken && track_is_old(track, ticks)))
        track_ask_for_ring(track);
    ticks = ticks_now();
    bool is_written =
        track_record(track, (struct deed){SLOT_THREAD_END, ALL_THREADS_TEAM, track->thread_id}, ticks, true);
    struct object *object = object_get(address_of(pthread_self()));
    if (object) {
        __atomic_store_n(&object->thread_id, track->thread_id, __ATOMIC_RELAXED);
        object_give(object, track->system_id, ticks, is_written);
        object_unpin(object);
    }
}

bool lives_start(void) {
    tracks_start();
    track_callbacks.end_thread = end_thread;
    return thread_sources.has_pthreads || thread_sources.has_openmp;
}

/* A worker of OpenMP belongs to its runtime, but not the threads that the program's code starts on it. */
static enum thread_owner owner_of_new(uintptr_t start_function, uintptr_t return_address) {
    if ((thread_owner == OWNED_BY_RUNTIME && !own_track) || is_forking_team ||
        thread_sources.host->tracks->is_in_mpi() || owner_of_code(return_address - 1) == OWNED_BY_RUNTIME)
        return OWNED_BY_RUNTIME;
    return owner_of_code(start_function);
}

/* Most programs that have a pool never use it, so its start leaves no record. */
struct birth lives_begin_creation(uintptr_t start_function, uintptr_t return_address) {
    struct birth birth = {owner_of_new(start_function, return_address), 0};
    if (birth.owner == OWNED_BY_RUNTIME || !calls_are_recorded())
        return birth;
    birth.id = object_new_id();
    struct track *track = birth.owner == OWNED_BY_PROGRAM ? call_lock_track(return_address) : NULL;
    if (!track)
        return birth;
    if (track_is_old(track, ticks_now()) && (track->was_woken || track->remembered_count > MOST_REMEMBERED_SLOTS / 2))
        track_ask_for_ring(track);
    track_prepare(track);
    if (track_can_record(track)) {
        struct instance_kind kind = {call_region(LIBC_pthread_create), track_callers(track, return_address),
                                     .role = ROLE_THREAD_CALL};
        track_push(track, kind, ticks_now())->object = birth.id;
        track_enter(track);
    }
    track_unlock(track);
    return birth;
}

void lives_end_creation(struct birth birth, const pthread_t *created) {
    struct track *track = own_track;
    if (birth.id && created)
        introduce(*created, birth.id);
    if (!birth.id || !track || !track_lock(track))
        return;
    const struct instance *top = track_top(track);
    if (top->kind.role == ROLE_THREAD_CALL && !top->kind.blocks_on && top->object == birth.id)
        track_leave(track, &(struct ending){.ticks = ticks_now()});
    track_unlock(track);
}

void lives_begin_thread(struct birth birth) {
    thread_owner = birth.owner;
    struct track *track = birth.id ? tracks_lock_own() : NULL;
    if (!track)
        return;
    introduce(pthread_self(), birth.id);
    track->thread_id = birth.id;
    track_record(track, (struct deed){SLOT_THREAD_BEGIN, ALL_THREADS_TEAM, birth.id}, ticks_now(), true);
    track_unlock(track);
}

/* The thread of a runtime, or one that has ended too long ago, is not known. A pool's ends with the pool. */
static void begin_join(struct wait *wait, enum libc_function function, pthread_t thread, uintptr_t return_address) {
    struct object *object = calls_are_recorded() ? object_find(address_of(thread)) : NULL;
    if (!object)
        return;
    if (object->thread_id && !thread_sources.host->sampling->is_visiting() &&
        owner_of_code(return_address - 1) == OWNED_BY_PROGRAM)
        call_begin(wait, &(struct blocking_call){function, BLOCKER_THREAD, address_of(thread),
                                                 .return_address = return_address});
    object_unpin(object);
}

static int end_join(struct wait *wait, int status) {
    wait_end(wait, status == 0);
    return status;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
CANCELLABLE EXPORTED int pthread_join(pthread_t thread, void **result) {
    WAIT(wait);
    begin_join(&wait, LIBC_pthread_join, thread, RETURN_ADDRESS);
    return end_join(&wait, ORIGINAL(pthread_join)(thread, result));
}

CANCELLABLE EXPORTED int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *deadline) {
    WAIT(wait);
    begin_join(&wait, LIBC_pthread_timedjoin_np, thread, RETURN_ADDRESS);
    return end_join(&wait, ORIGINAL(pthread_timedjoin_np)(thread, result, deadline));
}

CANCELLABLE EXPORTED int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                              const struct timespec *deadline) {
    WAIT(wait);
    begin_join(&wait, LIBC_pthread_clockjoin_np, thread, RETURN_ADDRESS);
    return end_join(&wait, ORIGINAL_OR_EMULATED(pthread_clockjoin_np)(thread, result, clock, deadline));
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
