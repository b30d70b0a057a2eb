/* The tracks of a process: which thread has one, and who may use it. */
#pragma once

#include "recorder/sources/threads/track.h"

/* Set once, by tracks_start. */
extern struct thread_sources {
    const struct recorder_host *host;
    bool has_openmp, has_pthreads, has_io;
    bool use_counter;
    bool is_exiting; /* the libraries' destructors have begun */
    bool is_ending;  /* all folds have been written for the last time */
} thread_sources __attribute__((visibility("hidden")));

/* Of the calling thread: its own track, or the shared one that it has borrowed. It may be NULL. */
extern THREAD_LOCAL struct track *own_track __attribute__((visibility("hidden")));

/* Where the core has the calling thread's ring. It is set along with `own_track`'s first use. */
extern THREAD_LOCAL struct recorder_thread **own_thread __attribute__((visibility("hidden")));

enum thread_owner { OWNED_BY_PROGRAM, OWNED_BY_POOL, OWNED_BY_RUNTIME };

extern THREAD_LOCAL enum thread_owner thread_owner __attribute__((visibility("hidden")));

/* The OpenMP runtime is starting a team. A sanitizer may hide that it is the one that calls pthread_create. */
extern THREAD_LOCAL bool is_forking_team __attribute__((visibility("hidden")));

/* Reads the environment. Another library's constructor may need it before this one's runs. */
void tracks_start(void);

static inline uint64_t ticks_now(void) {
    return clock_ticks(thread_sources.use_counter);
}

uint64_t tracks_ticks_per_ms(void);

enum track_user { USED_BY_NONE, USED_BY_OWNER, USED_BY_OTHER };

bool track_lock_slowly(struct track *track);

static inline bool track_try_lock(struct track *track) {
    uint8_t user = USED_BY_NONE;
    return __atomic_compare_exchange_n(&track->user, &user, USED_BY_OWNER, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* For its thread. False in a signal handler that has interrupted the lock's holder, and in a forked child. */
static inline bool track_lock(struct track *track) {
    return track->is_live && (track_try_lock(track) || track_lock_slowly(track));
}

static inline void track_unlock(struct track *track) {
    __atomic_store_n(&track->user, USED_BY_NONE, __ATOMIC_RELEASE);
}

/* The calling thread's track, locked, and made if need be. NULL if what the thread does now is a runtime's affair. */
struct track *tracks_lock_own(void);

/* The same for a call on a file, which may also come from one of MPI's callbacks, or after the thread's end. The track
 * then lasts only until the second of these, at the end of the call. */
struct track *tracks_lock_for_io(void);
void tracks_unlock_after_io(struct track *track);

/* Whether it is within an MPI call that may run the program's code, and that can hold records of that. */
bool tracks_are_in_callback(void);

/* Whether this is a signal's handler that has come while its thread was writing a record. It then has no track. */
bool tracks_are_interrupted(void);

/* These need the lock of the calling thread's track. */

/* Takes over a ring that the thread has got by any means. The core takes it back when the thread ends. */
void track_follow_ring(struct track *track);

void track_follow_pause(struct track *track);

/* Comes before the clock is read for anything new. */
static inline void track_prepare(struct track *track) {
    if (__builtin_expect(track_needs_room(track), 0))
        track_make_room(track);
    if (__builtin_expect(
            (__atomic_load_n(thread_sources.host->tracks->pauses, __ATOMIC_RELAXED) > 0) != track->is_paused, 0))
        track_follow_pause(track);
}

/* What the core's `callers` gives; or 0 deep in tasks, where each call may have a path of its own. */
uint32_t track_callers(struct track *track, uintptr_t return_address);

/* These need a visit. */

/* A track that belongs to no thread, with its ring. NULL if recording is off. */
struct track *tracks_open_shared(void);
void tracks_close_shared(struct track *track);

/* What the other sources do for a track, whose lock is held. */
struct track_callbacks {
    void (*leave_team)(struct track *track); /* if its `waiting_member` has been let go */
    void (*end_pools)(struct track *track);  /* in a visit, when a track with `pools` ends */
    void (*end_thread)(struct track *track); /* on the thread, when the main one or one with a `thread_id` ends */
};

extern struct track_callbacks track_callbacks __attribute__((visibility("hidden")));

/* A warning in the result, once for each sentence, which `*was_said` remembers. Not within a visit. */
void tracks_note_as(enum entry_kind kind, const char *sentence, bool *was_said);

static inline void tracks_note(const char *sentence, bool *was_said) {
    tracks_note_as(ENTRY_UNSEEN, sentence, was_said);
}
