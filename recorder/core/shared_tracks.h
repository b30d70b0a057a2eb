/* Each track costs a ring while it lives, and two files in the archive. So beyond a process's first threads, one that
 * begins after another has ended goes on in that one's ring and track, as the workers of a pool would. The time between
 * them is the event BETWEEN_THREADS_NAME. All of this needs a visit (guest.h) and the session's lock. */
#pragma once

#include "recorder/core/seats.h"

struct shared_track {
    uint64_t first_serial, serial; /* by which the sampler knows its first thread, and its present one */
    pid_t defined_system_id;
    uint64_t end_ticks;
    struct seat *stream, *next_idle;
};

/* For a track that the calling thread has just begun. `serial` is the sampler's for that, or 0. */
void shared_tracks_offer(struct seat *seat, uint64_t serial);

/* When the calling thread ends. False if its track cannot be shared. */
bool shared_tracks_keep(struct seat *seat);

/* One that was idle before the calling thread's first record, or NULL. */
struct seat *shared_tracks_take(uint64_t serial);

/* For the first sample of a thread. With NULL, the thread has a stream of its own, and so will share no track. */
struct shared_track *shared_tracks_find_sampled(uint64_t serial);

/* Defines the system ids of the present threads, by which the locks of a hang name their holders. */
void shared_tracks_name_threads(void);

/* In a forked child. */
void shared_tracks_forget(void);
