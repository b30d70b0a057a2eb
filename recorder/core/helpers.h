/* spur's own threads in the process. Each does its work in visits (guest.h), takes no signal, and rests in between. All
 * of them can step aside for a moment, for whatever only a process with one thread may do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HELPER_DONE UINT64_MAX

/* It must live as long as the process. */
struct helper {
    const char *name;
    /* Gives how many nanoseconds to rest, or HELPER_DONE. It must not block for much more than a second. */
    uint64_t (*work)(void);

    /* The rest belongs to helpers.c. */
    struct helper *next;
    bool is_listed, is_wanted, has_thread;
    uint32_t bell, starts;
    uint64_t due_ns;
    pid_t system_id;
};

static inline bool helper_is_running(const struct helper *helper) {
    return __atomic_load_n(&helper->has_thread, __ATOMIC_ACQUIRE);
}

/* Ends its rest. It is safe in a signal handler. */
void helper_wake(struct helper *helper);

/* Makes the call while they have stepped aside, and tells it whether there were any. */
long call_alone(long (*call)(void *data, bool had_helpers), void *data);

/* The functions below need a visit. */

/* Starts it after that rest, unless it runs. One that is about to give HELPER_DONE works again. False if there can be
 * no thread. */
bool helper_start(struct helper *helper, uint64_t rest_ns);

/* Waits, but not for ever, until the kernel has none of their threads left. False if there was none. Either way
 * helpers_come_back must follow. It must not be called with a lock that they need. */
bool helpers_step_aside(void);
void helpers_come_back(void);

/* In a child, where the threads are gone. */
void helpers_forget(void);
