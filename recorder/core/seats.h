/* A seat is a ring, with all that its owner of the moment needs to empty it. Seats are never freed; a new thread takes
 * a vacant one. All of this needs a visit (guest.h). */
#pragma once

#include <sys/types.h>

#include "recorder/core/host.h"

enum { THREAD_NAME_BYTES = 32 };

struct seat {
    struct recorder_thread thread;
    struct frame_coder *coder;
    struct folded_thread *folded; /* NULL while its frames go to the log */
    bool is_of_samples;
    struct seat *next, *next_vacant;
    pid_t system_id; /* 0 while it has no thread */
    char name[THREAD_NAME_BYTES];
    struct shared_track *track; /* NULL unless later threads may share it */
};

/* Empties the calling thread's ring. It takes the session's lock. False if recording has stopped. */
bool seat_flush_own(struct seat *seat);

/* The rest needs the lock. */

extern struct seat *all_seats __attribute__((visibility("hidden")));

/* A vacant or a new one. NULL if recording has stopped. */
struct seat *seat_find(void);

/* Whether a limit that the user gave can well afford that. */
bool seats_have_spare(void);

/* Gives its empty ring to the thread of that index. */
void seat_assign(struct seat *seat, uint32_t index, uint64_t first_slot, bool is_of_samples);

/* Empties its ring. False if recording has stopped. */
bool seat_drain(struct seat *seat);

/* Empties its ring, and makes it vacant. */
void seat_leave(struct seat *seat);

/* In a forked child, where the rings are gone. */
void seats_forget(void);
