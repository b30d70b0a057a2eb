/* CPython's own frames, read from its memory. Nothing here takes the interpreter's lock, or changes its state. But for
 * the last four, one thread at a time may call these. */
#pragma once

#include <pthread.h>

#include "recorder/loading/dynamic.h"

/* For each object that has come, the program first, while that stays loaded; and for each that has gone. */
void python_consider(const struct dynamic *object);
void python_forget(const struct dynamic *object);

/* Whether the address is in the native function that runs Python's. */
bool python_evaluates_at(uintptr_t address);

/* A sentence if the address is in an interpreter whose frames spur cannot read; else NULL. */
const char *python_doubt_at(uintptr_t address);

/* A line of a function. The texts are UTF-8, and live as long as the process. */
struct python_line {
    const char *function, *file;
    uint32_t number;
    bool is_entry; /* the outermost of the frames that one native call runs */
};

/* The innermost first; gives their number. A thread other than the calling one goes on meanwhile, and has none if it
 * was in the midst of a change. */
size_t python_lines(pthread_t thread, struct python_line *lines, size_t most);

/* In a child whose parent may have been reading them. */
void python_abandon(void);

/* Of the calling thread's frames: equal where all are at the same instructions. 0 if it has none. */
uint64_t python_fingerprint(void);

/* The start of the file names of the code that finds and reads modules. */
#define PYTHON_IMPORTER "<frozen importlib"

/* 0 unless the calling thread's innermost frame is in that code. Else equal where the outermost `import` is. */
uint64_t python_import_fingerprint(void);

/* Whether the calling thread runs a Python that warns of a fork in a process with threads. */
bool python_minds_threads(void);

/* Has the main thread call this when it next runs Python code. False if it will not. */
bool python_call_soon(int (*task)(void *unused));
