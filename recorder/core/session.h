/* The process's one recording: whether it is on, its options and its journal. */
#pragma once

#include <pthread.h>

#include "formats/filter/filter.h"
#include "formats/journal/writer.h"
#include "recorder/core/guest.h"
#include "recorder/core/openings.h"

enum session_state {
    SESSION_UNKNOWN,   /* the environment has not been read */
    SESSION_WANTED,    /* no record yet. The journal starts with the first, so shells and launchers leave none */
    SESSION_RECORDING, /* the journal exists */
    SESSION_OFF,       /* not asked for, or given up */
};

struct session {
    enum session_state state; /* read without the lock */
    bool asked, use_counter;
    bool measures_clocks;  /* the job may span hosts, and the user has not said no */
    bool is_only_sampled;  /* such a process may outlive the trace, and then stops without a word */
    bool has_only_threads; /* the same, unless it has named regions of other kinds than the C library's */
    struct openings openings;
    char folder[PATH_MAX];
    struct process_numbers process;
    struct filter filter;
    pthread_mutex_t lock;
    struct journal_writer journal;
};

extern struct session session __attribute__((visibility("hidden")));

static inline enum session_state session_state(void) {
    return __atomic_load_n(&session.state, __ATOMIC_RELAXED);
}

/* Lets the programs that this one starts into its trace, as `spur record` would. It changes the environment, so it is
 * for the library's constructor only. */
void session_invite_children(void);

/* A visit (guest.h) that holds the lock, and reads the environment first if that is still to do. The task may be NULL.
 */
bool session_visit(guest_task *task, void *data);

/* Runs the task while no other thread is between its check of a journal's descriptor and its use of it. It is safe in a
 * signal handler, and in a child that has the lock of a thread that is gone. */
void session_between_writes(guest_task *task, void *data);

/* The functions below need a visit (guest.h) and the lock. */

/* Creates the journal if that is still to do. False unless the process is recording. */
bool session_start(void);

/* Marks the journal, and tells the user once. */
void session_stop(const struct error *cause);
void session_stop_for(enum stop_cause kind, const struct error *cause);

void session_define(const struct entry *entry);
void session_define_all(const struct entry *entries, size_t count); /* at least one */

/* Brings the files up to date, where the rings are not mapped from them. */
void session_save(void);

/* Saves, and waits until a network file system's server has it all, or with `on_any_disk` until any disk has. It lets
 * go of the lock meanwhile. */
void session_deliver(bool on_any_disk);

/* False in a child of vfork, and in any that does not know yet that it is one. It must not speak for its parent. */
bool session_is_this_process(void);

static inline bool session_has_own_journal(void) {
    return session_state() == SESSION_RECORDING && session_is_this_process();
}

void session_exit(int64_t status);

/* In a forked child, which gets a journal of its own if it records anything. */
void session_restart(void);
