/* Stands in front of mutexes and read-write locks. A lock is tried first, and only one that is taken is waited for on
 * record. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "recorder/sources/pthreads/calls.h"

/* An allocator may lock a mutex before any constructor has run, and dlsym may allocate. So until then, these two go to
 * the older names that glibc has for them. A sanitizer stands in front of those names, and cannot find them in a newer
 * glibc; but its allocator bears dlsym. */
int early_lock(pthread_mutex_t *mutex);
int early_unlock(pthread_mutex_t *mutex);
__asm__(".symver early_lock, __pthread_mutex_lock@" FIRST_GLIBC "\n"
        ".symver early_unlock, __pthread_mutex_unlock@" FIRST_GLIBC);

void sanitizer(const char *path) __asm__("__sanitizer_set_report_path") __attribute__((weak, visibility("default")));

static int lock_at_first(pthread_mutex_t *mutex) {
    return sanitizer ? ORIGINAL(pthread_mutex_lock)(mutex) : early_lock(mutex);
}

static int unlock_at_first(pthread_mutex_t *mutex) {
    return sanitizer ? ORIGINAL(pthread_mutex_unlock)(mutex) : early_unlock(mutex);
}

static int (*lock_mutex)(pthread_mutex_t *mutex) = lock_at_first;
static int (*unlock_mutex)(pthread_mutex_t *mutex) = unlock_at_first;

/* Before glibc 2.30, trying a read-write lock can leave other threads stuck (its bug 23844). */
static bool may_try_rwlocks;

__attribute__((constructor)) static void start(void) {
    __atomic_store_n(&lock_mutex, ORIGINAL(pthread_mutex_lock), __ATOMIC_RELAXED);
    __atomic_store_n(&unlock_mutex, ORIGINAL(pthread_mutex_unlock), __ATOMIC_RELAXED);
    may_try_rwlocks = strverscmp(gnu_get_libc_version(), "2.30") >= 0;
}

/* Mutexes */

enum { TYPE_BITS = 3, ROBUST_OR_PRIORITY_BITS = 16 | 32 | 64 };

static int peek(const int *field) {
    return __atomic_load_n(field, __ATOMIC_RELAXED);
}

static bool is_held_twice(const pthread_mutex_t *mutex) {
    return (peek(&mutex->__data.__kind) & TYPE_BITS) == PTHREAD_MUTEX_RECURSIVE &&
           __atomic_load_n(&mutex->__data.__count, __ATOMIC_RELAXED) > 1;
}

__attribute__((noinline)) static int note_acquire(const pthread_mutex_t *mutex) {
    if (!is_held_twice(mutex))
        waits_note_acquire(mutex, REGION_PTHREAD);
    return 0;
}

/* The mutex that the thread has held since it signalled, or NULL. */
static THREAD_LOCAL const pthread_mutex_t *signalled_mutex;
static THREAD_LOCAL uint64_t signal_ticks;

void mutex_note_signal(const pthread_mutex_t *mutex) {
    if (!mutex || signalled_mutex || !own_track || (uint32_t)peek(&mutex->__data.__owner) != own_track->system_id)
        return;
    signalled_mutex = mutex;
    signal_ticks = ticks_now();
    __atomic_add_fetch(watchers_of(mutex), 1, __ATOMIC_RELAXED);
}

void mutex_note_release(const pthread_mutex_t *mutex) {
    if (python_lock_end_wait(mutex) || is_held_twice(mutex))
        return;
    waits_note_release(mutex, REGION_PTHREAD, allocator_may_lock() ? RELEASE_INSIDE_ALLOCATOR : RELEASE_COMES);
    if (mutex == signalled_mutex) {
        signalled_mutex = NULL;
        __atomic_sub_fetch(watchers_of(mutex), 1, __ATOMIC_RELAXED);
        waits_note_late_unlock(mutex, signal_ticks);
    }
}

/* Trying a robust mutex, or one with a priority, has effects of its own. Such a one is only looked at. */
static inline bool try_mutex(pthread_mutex_t *mutex) {
    return __builtin_expect(!(peek(&mutex->__data.__kind) & ROBUST_OR_PRIORITY_BITS), 1) &&
           pthread_mutex_trylock(mutex) == 0;
}

static bool has_got_mutex(int status) {
    return status == 0 || status == EOWNERDEAD;
}

/* A thread that holds it already is refused or let in at once, unless the mutex is a plain one. */
static void begin_mutex_wait(struct wait *wait, enum libc_function function, const pthread_mutex_t *mutex,
                             uintptr_t return_address) {
    int kind = peek(&mutex->__data.__kind);
    int owner = peek(&mutex->__data.__owner);
    bool knows_owner = (kind & TYPE_BITS) == PTHREAD_MUTEX_RECURSIVE || (kind & TYPE_BITS) == PTHREAD_MUTEX_ERRORCHECK;
    if (!calls_are_recorded() || ((kind & ROBUST_OR_PRIORITY_BITS) && owner == 0) ||
        (knows_owner && owner == system_thread_id()) || thread_sources.host->sampling->is_visiting())
        return;
    if (owner_of_code(return_address - 1) != OWNED_BY_RUNTIME && !lies_in_python_runtime(mutex))
        call_begin(wait, &(struct blocking_call){function, BLOCKER_LOCK, mutex, return_address,
                                                 owner > 0 && owner < SLOT_NO_REFERENCE ? (uint32_t)owner : 0, true});
}

__attribute__((noinline)) static int wait_for_mutex(pthread_mutex_t *mutex, uintptr_t return_address) {
    WAIT(wait);
    begin_mutex_wait(&wait, LIBC_pthread_mutex_lock, mutex, return_address);
    int status = __atomic_load_n(&lock_mutex, __ATOMIC_RELAXED)(mutex);
    wait_end(&wait, has_got_mutex(status));
    return status;
}

__attribute__((noinline)) static int release_mutex(pthread_mutex_t *mutex) {
    mutex_note_release(mutex);
    return __atomic_load_n(&unlock_mutex, __ATOMIC_RELAXED)(mutex);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (!calls_are_recorded())
        return __atomic_load_n(&lock_mutex, __ATOMIC_RELAXED)(mutex);
    if (!try_mutex(mutex))
        return wait_for_mutex(mutex, RETURN_ADDRESS);
    return may_be_watched(mutex) ? note_acquire(mutex) : 0;
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return may_be_watched(mutex) ? release_mutex(mutex) : __atomic_load_n(&unlock_mutex, __ATOMIC_RELAXED)(mutex);
}

#define TIMED_MUTEX_LOCK(name, clock, call)                                                                            \
    if (!calls_are_recorded() || !is_sound_deadline(clock, deadline))                                                  \
        return (call);                                                                                                 \
    if (try_mutex(mutex))                                                                                              \
        return may_be_watched(mutex) ? note_acquire(mutex) : 0;                                                        \
    WAIT(wait);                                                                                                        \
    begin_mutex_wait(&wait, LIBC_##name, mutex, RETURN_ADDRESS);                                                       \
    int status = (call);                                                                                               \
    wait_end(&wait, has_got_mutex(status));                                                                            \
    return status

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    TIMED_MUTEX_LOCK(pthread_mutex_timedlock, CLOCK_REALTIME, ORIGINAL(pthread_mutex_timedlock)(mutex, deadline));
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline) {
    TIMED_MUTEX_LOCK(pthread_mutex_clocklock, clock,
                     ORIGINAL_OR_EMULATED(pthread_mutex_clocklock)(mutex, clock, deadline));
}

/* Read-write locks */

enum lock_state { IS_TAKEN, SEEMS_FREE, IS_BUSY };

/* The word has a bit for a writer, and counts the readers from its fourth. */
static inline enum lock_state try_rwlock(pthread_rwlock_t *lock, bool writes) {
    enum { HAS_WRITER = 2, READER_SHIFT = 3 };
    if (may_try_rwlocks)
        return (writes ? pthread_rwlock_trywrlock(lock) : pthread_rwlock_tryrdlock(lock)) == 0 ? IS_TAKEN : IS_BUSY;
    unsigned word = __atomic_load_n(&lock->__data.__readers, __ATOMIC_RELAXED);
    return (word & HAS_WRITER) || (writes && word >> READER_SHIFT) ? IS_BUSY : SEEMS_FREE;
}

static void begin_rwlock_wait(struct wait *wait, enum libc_function function, const pthread_rwlock_t *lock,
                              uintptr_t return_address) {
    int writer = peek(&lock->__data.__cur_writer);
    if (writer == 0 || writer != system_thread_id())
        call_begin(wait, &(struct blocking_call){function, BLOCKER_LOCK, lock, return_address, (uint32_t)writer, true});
}

#define RWLOCK_LOCK(name, writes, is_sound, call)                                                                      \
    enum lock_state state = calls_are_recorded() && (is_sound) ? try_rwlock(lock, writes) : SEEMS_FREE;                \
    if (state == IS_TAKEN && may_be_watched(lock))                                                                     \
        waits_note_acquire(lock, REGION_PTHREAD);                                                                      \
    if (state == IS_TAKEN)                                                                                             \
        return 0;                                                                                                      \
    WAIT(wait);                                                                                                        \
    if (state == IS_BUSY)                                                                                              \
        begin_rwlock_wait(&wait, LIBC_##name, lock, RETURN_ADDRESS);                                                   \
    int status = (call);                                                                                               \
    wait_end(&wait, status == 0);                                                                                      \
    return status

EXPORTED int pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    RWLOCK_LOCK(pthread_rwlock_rdlock, false, true, ORIGINAL(pthread_rwlock_rdlock)(lock));
}

EXPORTED int pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
    RWLOCK_LOCK(pthread_rwlock_wrlock, true, true, ORIGINAL(pthread_rwlock_wrlock)(lock));
}

EXPORTED int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline) {
    RWLOCK_LOCK(pthread_rwlock_timedrdlock, false, is_sound_deadline(CLOCK_REALTIME, deadline),
                ORIGINAL(pthread_rwlock_timedrdlock)(lock, deadline));
}

EXPORTED int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline) {
    RWLOCK_LOCK(pthread_rwlock_timedwrlock, true, is_sound_deadline(CLOCK_REALTIME, deadline),
                ORIGINAL(pthread_rwlock_timedwrlock)(lock, deadline));
}

EXPORTED int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline) {
    RWLOCK_LOCK(pthread_rwlock_clockrdlock, false, is_sound_deadline(clock, deadline),
                ORIGINAL_OR_EMULATED(pthread_rwlock_clockrdlock)(lock, clock, deadline));
}

EXPORTED int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock, const struct timespec *deadline) {
    RWLOCK_LOCK(pthread_rwlock_clockwrlock, true, is_sound_deadline(clock, deadline),
                ORIGINAL_OR_EMULATED(pthread_rwlock_clockwrlock)(lock, clock, deadline));
}

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    if (may_be_watched(lock))
        waits_note_release(lock, REGION_PTHREAD, allocator_may_lock() ? RELEASE_INSIDE_ALLOCATOR : RELEASE_COMES);
    return ORIGINAL(pthread_rwlock_unlock)(lock);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
