/* The process's tree of call paths, so that a sample, or a call's callers, is one number. One thread at a time may use
 * it, in a visit. */
#pragma once

#include "recorder/stacks/unwind.h"
#include <pthread.h>

/* Of the frames from `first` outward, with Python's in the place of the interpreter's where the thread is not 0. NONE
 * if there is no room for it. `has_python` says whether the interpreter is among them. With `ends_at_import`, the path
 * goes no further in than the first frame of PYTHON_IMPORTER. The room is for nodes beyond those in the journal. */
uint32_t tree_node_of(const struct call_path *path, size_t first, pthread_t thread, bool ends_at_import,
                      struct path_room room, bool *has_python);

/* Writes the nodes that the journal does not have yet. */
void tree_define(void);

/* In a forked child, whose journal has none of them. */
void tree_restart(void);
