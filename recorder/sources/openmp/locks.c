/* OMPT does not say whether a lock is free. So each thread counts itself in when it asks for a lock, and out when it
 * releases it, and has to wait if another was counted before. */
#include "recorder/sources/openmp/locks.h"

#include "recorder/sources/threads/joining.h"

enum { TABLE_BITS = 14, USER_BITS = 16, PROBES = 2 };

/* A lock that finds no room is taken for free. */
static struct lock_use {
    uint64_t word; /* its address, above the count of its users */
    uint32_t holder, depth;
} uses[1 << TABLE_BITS];

static THREAD_LOCAL struct {
    const void *lock; /* that the thread has asked for and not got yet, or NULL */
    bool has_turn;    /* in an ordered loop */
    struct wait wait;
} own;

static uint64_t load(const struct lock_use *use) {
    return __atomic_load_n(&use->word, __ATOMIC_RELAXED);
}

static uint32_t users_of(uint64_t word) {
    return word & ((1 << USER_BITS) - 1);
}

static bool is_of(uint64_t word, const void *lock) {
    return users_of(word) > 0 && (word ^ (uintptr_t)lock << USER_BITS) >> USER_BITS == 0;
}

/* The entry that has the lock, or else one that may be free. */
static struct lock_use *use_of(const void *lock) {
    struct lock_use *first = &uses[((uintptr_t)lock * 0x9E3779B97F4A7C15U >> (64 - TABLE_BITS)) / PROBES * PROBES];
    return is_of(load(first), lock) || (!is_of(load(first + 1), lock) && users_of(load(first)) == 0) ? first
                                                                                                     : first + 1;
}

/* Gives how many were there before. */
static uint32_t count_in(struct lock_use *use, const void *lock) {
    uint64_t word = load(use);
    while (users_of(word) == 0 || is_of(word, lock))
        if (__atomic_compare_exchange_n(&use->word, &word, ((uintptr_t)lock << USER_BITS) + users_of(word) + 1, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return users_of(word);
    return 0;
}

static void count_out(struct lock_use *use, const void *lock) {
    uint64_t word = load(use);
    while (is_of(word, lock) &&
           !__atomic_compare_exchange_n(&use->word, &word, word - 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static uint32_t own_system_id(void) {
    static THREAD_LOCAL uint32_t system_id;
    if (own_track && own_track->is_live)
        return own_track->system_id;
    return system_id ? system_id : (system_id = (uint32_t)system_thread_id());
}

static uint32_t holder_of(const struct lock_use *use) {
    return __atomic_load_n(&use->holder, __ATOMIC_RELAXED);
}

static const void *lock_of(enum construct construct, const void *lock) {
    return construct != CONSTRUCT_ORDERED ? lock : own_member && own_member->team->size > 1 ? own_member->team : NULL;
}

static void begin_wait(enum construct construct, const void *lock, uint32_t holder, uintptr_t call,
                       uintptr_t return_address) {
    struct track *track = tracks_lock_own();
    if (!track)
        return;
    track_prepare(track);
    uint64_t ticks = ticks_now();
    track_ask_for_ring(track);
    struct instance_kind kind = construct_kind(track, construct, call, call, return_address);
    wait_begin(
        &own.wait, track,
        &(struct wait_request){lock, BLOCKER_LOCK, REGION_OPENMP, kind.role, kind.region, kind.callers, holder, ticks});
}

/* A thread waits for its turn in an ordered loop also while nobody is in the section. */
void lock_ask(enum construct construct, const void *lock, uintptr_t call, uintptr_t return_address) {
    lock_withdraw();
    lock = lock_of(construct, lock);
    if (construct == CONSTRUCT_ORDERED) {
        if (lock)
            begin_wait(construct, lock, 0, call, return_address);
        return;
    }
    struct lock_use *use = use_of(lock);
    own.lock = lock;
    if (count_in(use, lock) > 0 && !(construct == CONSTRUCT_NEST_LOCK && holder_of(use) == own_system_id()))
        begin_wait(construct, lock, holder_of(use), call, return_address);
}

void lock_withdraw(void) {
    if (__builtin_expect(!own.lock, 1))
        return;
    count_out(use_of(own.lock), own.lock);
    wait_end(&own.wait, false);
    own.lock = NULL;
}

/* Gives whether the thread has had it already. */
static bool note_holder(enum construct construct, const void *lock) {
    struct lock_use *use = use_of(lock);
    if (own.lock != lock)
        count_in(use, lock);
    own.lock = NULL;
    if (!is_of(load(use), lock))
        return false;
    bool had_it = construct == CONSTRUCT_NEST_LOCK && holder_of(use) == own_system_id();
    __atomic_store_n(&use->depth, had_it ? use->depth + 1 : 1, __ATOMIC_RELAXED);
    __atomic_store_n(&use->holder, own_system_id(), __ATOMIC_RELAXED);
    return had_it;
}

void lock_take(enum construct construct, const void *lock, uintptr_t call) {
    lock = lock_of(construct, lock);
    bool had_it = construct != CONSTRUCT_ORDERED && note_holder(construct, lock);
    own.has_turn |= construct == CONSTRUCT_ORDERED;
    if (own.wait.track)
        wait_end(&own.wait, true);
    else if (!had_it && may_be_watched(lock))
        waits_note_acquire(lock, REGION_OPENMP);
    if (construct == CONSTRUCT_CRITICAL || construct == CONSTRUCT_ORDERED)
        construct_begin(construct + 1, call, 0);
}

void lock_end_block(enum construct construct) {
    _Static_assert(CONSTRUCT_CRITICAL_BLOCK == CONSTRUCT_CRITICAL + 1 &&
                       CONSTRUCT_ORDERED_BLOCK == CONSTRUCT_ORDERED + 1,
                   "a block follows its call");
    if (construct == CONSTRUCT_CRITICAL || construct == CONSTRUCT_ORDERED)
        construct_end(role_of(construct + 1));
}

/* Gives whether the thread still has it. */
static bool forget_holder(const void *lock) {
    struct lock_use *use = use_of(lock);
    bool is_holder = is_of(load(use), lock) && holder_of(use) == own_system_id();
    bool keeps_it = is_holder && use->depth > 1;
    uint32_t holder = own_system_id();
    if (keeps_it)
        __atomic_store_n(&use->depth, use->depth - 1, __ATOMIC_RELAXED);
    else if (is_holder)
        __atomic_compare_exchange_n(&use->holder, &holder, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    count_out(use, lock);
    return keeps_it;
}

static void release(enum construct construct, const void *lock, enum release_manner manner) {
    lock = lock_of(construct, lock);
    bool is_released = construct == CONSTRUCT_ORDERED ? own.has_turn && lock : !forget_holder(lock);
    own.has_turn &= construct != CONSTRUCT_ORDERED;
    if (is_released && may_be_watched(lock))
        waits_note_release(lock, REGION_OPENMP, manner);
}

void lock_release(enum construct construct, const void *lock) {
    release(construct, lock, RELEASE_COMES);
}

/* The Release may have to be dated back, and so must the block's end, which comes before it. */
void lock_end_released(enum construct construct, const void *lock) {
    lock_withdraw();
    const void *own_lock = lock_of(construct, lock);
    if ((construct == CONSTRUCT_CRITICAL || construct == CONSTRUCT_ORDERED) && own_member)
        construct_end_block(role_of(construct + 1), waits_ticks_of_release(own_lock));
    release(construct, lock, RELEASE_IS_DONE);
}
