/* What an address in the program's code stands for: whose code it is, and the region of the construct there. Safe from
 * any thread, outside a visit. */
#pragma once

#include "recorder/sources/threads/tracks.h"

/* X(name, label, role). The labels are Score-P's. */
#define CONSTRUCTS(X)                                                                                                  \
    X(PARALLEL, "!$omp parallel", ROLE_PARALLEL)                                                                       \
    X(IMPLICIT_BARRIER, "!$omp implicit barrier", ROLE_IMPLICIT_BARRIER)                                               \
    X(BARRIER, "!$omp barrier", ROLE_BARRIER)                                                                          \
    X(LOOP, "!$omp for", ROLE_LOOP)                                                                                    \
    X(SECTIONS, "!$omp sections", ROLE_SECTIONS)                                                                       \
    X(CRITICAL, "!$omp critical", ROLE_CRITICAL)                                                                       \
    X(CRITICAL_BLOCK, "!$omp critical sblock", ROLE_CRITICAL_BLOCK)                                                    \
    X(ORDERED, "!$omp ordered", ROLE_ORDERED)                                                                          \
    X(ORDERED_BLOCK, "!$omp ordered sblock", ROLE_ORDERED_BLOCK)                                                       \
    X(TASK, "!$omp task", ROLE_TASK)                                                                                   \
    X(TASKWAIT, "!$omp taskwait", ROLE_TASK_WAIT)                                                                      \
    X(TASKGROUP, "!$omp taskgroup", ROLE_TASK_WAIT)                                                                    \
    X(LOCK, "omp_set_lock", ROLE_THREAD_CALL)                                                                          \
    X(NEST_LOCK, "omp_set_nest_lock", ROLE_THREAD_CALL)

enum construct {
#define X(name, label, role) CONSTRUCT_##name,
    CONSTRUCTS(X)
#undef X
        NO_CONSTRUCT
};

static inline enum region_role role_of(enum construct construct) {
#define X(name, label, role) role,
    static const uint8_t roles[] = {CONSTRUCTS(X)};
#undef X
    return roles[construct];
}

struct site {
    uint32_t region; /* 0 for NO_CONSTRUCT, and for code in no file */
    enum thread_owner owner;
    bool stands_in; /* it is a library that wraps the C library's calls on files too, as a sanitizer or Darshan does */
};

/* `call` lies in the instruction that calls the runtime. `code` is that too, or the function that the compiler has
 * made of the construct. */
struct site site_of(enum construct construct, uintptr_t code, uintptr_t call);

static inline enum thread_owner owner_of_code(uintptr_t code) {
    return site_of(NO_CONSTRUCT, code, code).owner;
}

/* Whether the data is part of CPython's runtime, as its global lock is. It is known once the owner of some of
 * CPython's code has been asked for. */
bool lies_in_python_runtime(const void *data);

/* Whether the program's malloc may hold a mutex that spur would record. Starting a thread needs malloc. */
bool allocator_may_lock(void);
