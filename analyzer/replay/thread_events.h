/* What threads do to each other, as the replay leaves it for their linker. A thread gives something: it releases a
 * lock, signals, forks, arrives or ends. Another takes that, and its call could not end before. */
#pragma once

#include "analyzer/replay/replay.h"

/* What is given, and so what an event's object is. The first are the blockers. */
enum subject {
    SUBJECT_LOCK = BLOCKER_LOCK,
    SUBJECT_SIGNAL = BLOCKER_SIGNAL,
    SUBJECT_THREAD_END = BLOCKER_THREAD,
    SUBJECT_BARRIER = BLOCKER_BARRIER, /* of POSIX threads */
    SUBJECT_TEAM_BARRIER,              /* a team */
    SUBJECT_THREAD_START,
    SUBJECT_FORK,       /* the track that forks */
    SUBJECT_TASK_START, /* a task and its team */
    SUBJECT_TASK_END,   /* a team */
    SUBJECT_NONE
};

enum deed {
    DEED_NONE, /* only `working_change` counts */
    DEED_GIVES,
    DEED_TAKES,
    DEED_GIVES_UP, /* its call ends without what it waited for */
    DEED_HANGS,    /* its records stop in that call */
    DEED_WAITED,   /* in a folded call, for as many ticks as the object says */
};

/* A track's are in the order of their times. */
struct thread_event {
    uint64_t ticks, object;
    uint64_t begin_ticks; /* of the call */
    uint32_t call;        /* NONE outside the calls of a thread runtime. With DEED_GIVES, how many have ended */
    uint32_t system_id;   /* of a lock's holder, or of whom a folded call waited for; or 0 */
    uint8_t subject, deed;
    bool was_blocked;      /* it is known to have waited, even if the trace does not show for whom */
    int8_t working_change; /* of the number of threads that have work */
    uint32_t role;         /* of the call */
};
