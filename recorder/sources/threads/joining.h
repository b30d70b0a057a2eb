/* Which threads get a ring, and so which processes join the trace.
 *
 * A ring costs memory and files, and the first one makes the process a part of the trace. So a track starts without,
 * and remembers its few records until its thread turns out to matter. */
#pragma once

#include "recorder/sources/threads/tracks.h"

/* It lies in a page that a fork wipes. */
struct joining {
    uint32_t ring_count;
    bool is_named;  /* by the user, as the program to record */
    bool is_judged; /* for its calls on files */
    enum { NOT_ASKED, THE_COMMAND, A_CHILD } origin;
    bool has_told_of_limit, has_told_of_loss;
};

void joining_start(struct joining *state, uint64_t monotonic_ns);
void joining_at_exit(void);

/* False in a forked child that has not called exec. */
bool tracks_are_in_first_process(void);

/* For a thread with a track, before it writes to a pipe or socket. A pool may end a worker as soon as it has the
 * result, so in any process but the recorded command this writes the thread's folds. */
void tracks_before_message(void);

/* These need the lock of the calling thread's track. */

/* Whether it has a ring afterwards. Neither gives one to the young threads of a process that has had many, and the
 * second gives none to a process that merely uses threads. */
bool track_take_ring(struct track *track);
bool track_ask_for_ring(struct track *track);

/* The same for a thread that calls on files. With `is_busy`, its process joins the trace whatever it is. */
bool track_ask_for_ring_for_io(struct track *track, bool is_busy);

/* Whether one more call can be recorded or remembered. If not, the result will say that records are missing. */
bool track_can_record(struct track *track);

/* The thread has run for long enough to be worth a ring. */
bool track_is_old(const struct track *track, uint64_t ticks);
