/* Call paths, for the core to offer to all sources (host.h). One lock guards the modules, the unwinder and the tree. It
 * comes after the collector's and before the session's. */
#pragma once

#include "recorder/core/host.h"

__attribute__((visibility("hidden"))) uint32_t stacks_callers(struct recorder_thread *thread, uintptr_t return_address);
__attribute__((visibility("hidden"))) uintptr_t stacks_caller_beyond(uintptr_t call, uintptr_t otherwise);

/* These need a visit. */
uint32_t stacks_node_of_sample(const struct sample *sample, struct path_room room, enum urgency *urgency);
void stacks_define(void);
void stacks_survey(void);
bool stacks_with_code_at(uintptr_t address, code_task *task, void *data);
void stacks_forks(enum fork_moment moment);

/* Before and after each dlclose. */
void stacks_note_unload(void);

/* Raised whenever an address may have come to mean other code. */
extern uint32_t stacks_unloads __attribute__((visibility("hidden")));

/* For callers.c. The lock is not waited for for ever: its holder may be waiting for the loader's, which the program can
 * hold. */
bool stacks_lock(void);
void stacks_unlock(void);

/* How many of the program's threads are within dl_iterate_phdr, and so may hold the loader's lock. */
extern uint32_t stacks_loader_users __attribute__((visibility("hidden")));

/* A thread that asks for its callers may hold a lock of the program's, such as a stream's. A fork, or a callback that
 * has the loader's lock, may be waiting for that. The second fails while the first is true. */
bool stacks_may_block(void);
bool stacks_lock_if_safe(void);
