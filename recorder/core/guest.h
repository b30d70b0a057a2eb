/* Good manners for the slow path, which runs on the program's own threads. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Static TLS needs no allocation and no call. The recorder uses a few words, so it also fits when dlopen loads it. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct visit {
    int saved_errno, cancel_state;
    sigset_t signal_mask;
};

/* Keeps errno, and holds off cancellation and signals: either could leave for good while a lock is held. False if this
 * thread is already inside (through a malloc that calls spur, or a fault's handler); the caller then gives up. */
bool visit_begin(struct visit *visit);
void visit_end(const struct visit *visit);
bool visit_is_under_way(void);

/* Starts a detached thread that takes no signal. */
bool guest_start_thread(void *(*run)(void *unused));

/* One line on stderr, written at once and without stdio. */
void guest_say(const char *message);
