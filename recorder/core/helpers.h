/* spur's one thread in the process, and the helpers that take turns on it. It works in a visit (guest.h), takes no
 * signal, and rests in between. It can step aside for a moment, for whatever only a process with one thread may do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HELPER_DONE UINT64_MAX

/* It must live as long as the process. */
struct helper {

    /* Gives how many nanoseconds to rest, or HELPER_DONE. It holds up the others meanwhile. */
    uint64_t (*work)(void);
    bool is_deaf; /* for now, what it watches need not end its rest. Only its work may change this */

    /* The rest belongs to helpers.c. */
    struct helper *next;
    bool is_listed, is_wanted, is_running, is_woken, is_watching;
    uint32_t starts;
    uint64_t due_ns;
};

static inline bool helper_is_running(const struct helper *helper) {
    return __atomic_load_n(&helper->is_running, __ATOMIC_ACQUIRE);
}

/* False again once the program has closed the descriptors that helper_watch needs. */
static inline bool helper_is_watching(const struct helper *helper) {
    return __atomic_load_n(&helper->is_watching, __ATOMIC_RELAXED);
}

/* An open takes the lowest free descriptor, on which the program may be counting at that moment, as a shell does for
 * its redirections. So the helper opens nothing, but to start the journal (recorder/sources/samples/streams.c). */
bool helper_is_calling(void);

/* Whether the thread is there, so that starting another helper needs no call of the program's malloc. */
bool helpers_have_thread(void);

/* Ends its rest. It is safe in a signal handler. */
void helper_wake(struct helper *helper);

/* Makes the call while the thread has stepped aside, and tells it whether there was one. */
long call_alone(long (*call)(void *data, bool had_helpers), void *data);

/* The functions below need a visit. */

/* Starts it after that rest, unless it runs. One that is about to give HELPER_DONE works again. False if there can be
 * no thread. */
bool helper_start(struct helper *helper, uint64_t rest_ns);

void helpers_wake_all(void);

/* Ends its rest whenever more can be read from the descriptor's file, for as long as that is open or mapped. */
bool helper_watch(struct helper *helper, int descriptor);

/* Waits, but not for ever, until the kernel has none of their threads left. False if there was none. Either way
 * helpers_come_back must follow. It must not be called with a lock that they need. */
bool helpers_step_aside(void);
void helpers_come_back(void *unused);

/* In a child, where the threads are gone. */
void helpers_forget(void);
