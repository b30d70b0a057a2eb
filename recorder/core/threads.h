/* Gives each thread a ring when it first records, empties full rings into frames, and takes rings back for reuse. */
#pragma once

#include "recorder/core/guest.h"
#include "recorder/core/host.h"
#include "recorder/core/session.h"
#include "recorder/core/tracks.h"

extern THREAD_LOCAL struct recorder_thread *current_thread __attribute__((visibility("hidden")));

__attribute__((cold)) struct recorder_thread *thread_attach(void);

/* See tracks_host in host.h. */
void thread_attach_quietly(void);

/* The calling thread, if it has recorded anything in this process. */
static inline struct recorder_thread *thread_if_attached(void) {
    struct recorder_thread *thread = current_thread;
    return thread && thread->ring ? thread : NULL;
}

static inline bool thread_holds_back(const struct recorder_thread *thread) {
    return __atomic_load_n(&thread->holds_back, __ATOMIC_ACQUIRE);
}

/* The calling thread, ready for a record; NULL if it is not being recorded. */
static inline struct recorder_thread *thread_get(void) {
    struct recorder_thread *thread = thread_if_attached();
    if (__builtin_expect(thread && thread_holds_back(thread), 0))
        tracks_write_held();
    return thread || session_state() == SESSION_OFF ? thread : thread_attach();
}

enum { FLUSH_SLOTS = 2 };

/* The thread has lost the time since then to the recorder. Its ring must have room. */
void record_flush(struct recorder_thread *thread, uint64_t start_ticks);

/* By which the sampler knows the calling thread. */
void thread_set_serial(uint64_t serial);

/* Empties the ring of a thread that is not using it, or of none. It needs a visit, and takes the session's lock. */
bool threads_flush_other(struct recorder_thread *thread);

/* The functions below need a visit (guest.h) and the session's lock. */

/* See tracks_host in host.h. */
struct recorder_thread *threads_open_shared(void);
uint32_t threads_claim_shared(struct recorder_thread *shared);
void threads_close_shared(struct recorder_thread *shared);

/* A ring that belongs to no thread, for the samples of one. NULL if recording is off. */
struct recorder_thread *threads_open_stream(struct entry samples);
void threads_close_stream(struct recorder_thread *stream);

/* Whether any recorded thread is still running. */
bool threads_are_alive(void);

/* Sends every thread's next begin or end down the slow path. */
void threads_leave_plain(void);

/* Moves the calling thread's records into a frame, where they are checksummed, and notes all threads' names. */
void threads_exit(void);

/* See ring_checks.h. */
void threads_renew_checks(void);

/* After the exit is marked: makes what the calling thread still records reach the file without a heartbeat. */
void threads_settle(void);

/* In a forked child, where the rings are gone. */
void threads_forget(void);
