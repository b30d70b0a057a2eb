/* The start and the end of threads, for the stand-ins that start them (recorder/libc/threads.c). */
#pragma once

#include "recorder/sources/threads/objects.h"
#include "recorder/sources/threads/tracks.h"

/* What a new thread learns from its creator. */
struct birth {
    enum thread_owner owner;
    uint32_t id; /* 0 if it is not recorded */
};

/* Whether the functions below have anything to do. It may come before spur's constructors. */
bool lives_start(void);

/* Around the C library's call, on the creator. `created` is NULL if that has failed. */
struct birth lives_begin_creation(uintptr_t start_function, uintptr_t return_address);
void lives_end_creation(struct birth birth, const pthread_t *created);

/* On the new thread, before its function. */
void lives_begin_thread(struct birth birth);
