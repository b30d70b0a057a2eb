/* Records a call that has to wait for an object, and what other threads do to that object meanwhile. All of it keeps
 * errno. */
#pragma once

#include "recorder/sources/threads/objects.h"
#include "recorder/sources/threads/tracks.h"

/* A call under way. All zeroes is one that is not recorded. */
struct wait {
    struct track *track;
    struct object *object;
    const void *mutex; /* of a condition variable; else NULL */
    uint32_t depth;
    uint32_t round;         /* of a barrier */
    uint32_t remembered_at; /* where its records begin, on a track without a ring */
    enum blocker blocker;
    enum region_kind kind;
};

struct wait_request {
    const void *address;
    enum blocker blocker;
    enum region_kind kind;
    enum region_role role;
    uint32_t region, callers;
    uint32_t holder; /* a system id, or 0 */
    uint64_t ticks;  /* from before the first call's slow work, which the thread would have spent waiting */
};

/* It needs the lock of the calling thread's track, which is prepared, and lets go of it. */
void wait_begin(struct wait *wait, struct track *track, const struct wait_request *request);

/* Whether the call has got what it waited for: not after a timeout, a signal's handler or a cancellation. It does
 * nothing to one that has ended or is not recorded. */
void wait_end(struct wait *wait, bool has_got);

/* The three below are for an object that may_be_watched. */

/* After a lock was taken without a wait. */
void waits_note_acquire(const void *address, enum region_kind kind);

enum release_manner {
    RELEASE_COMES,
    RELEASE_IS_DONE,         /* so the next holder may have it already */
    RELEASE_INSIDE_ALLOCATOR /* or where that may be: it comes, but the thread must not be given a ring */
};

void waits_note_release(const void *address, enum region_kind kind, enum release_manner manner);

/* When a lock that the calling thread has just released was free again at the latest. */
uint64_t waits_ticks_of_release(const void *address);

/* Before a signal, a broadcast or a post. It gives the mutex that the waiters will need, or NULL. */
const void *waits_note_signal(const void *address);

/* Before a thread unlocks a mutex that it has held since a signal at that time. Woken threads wait for it inside the C
 * library, where they are no waiters of spur's. */
void waits_note_late_unlock(const void *mutex, uint64_t signal_ticks);

/* Tells the object's waiters when and by whom it was given. */
void object_give(struct object *object, uint32_t system_id, uint64_t ticks, bool is_written);
