/* What a trace's definitions mean to the analysis: which regions are one event, which are stages or MPI's, and which
 * counters are flops or extras. Any thread may read it. */
#pragma once

#include "analyzer/result/code.h"
#include "analyzer/result/files.h"
#include "analyzer/result/quantities.h"
#include "formats/base/error.h"
#include "formats/base/names.h"
#include "formats/model/definitions.h"

enum { MAIN_STAGE = 0, MAX_STAGES = 1 << 16 };

/* Where time goes that is not a wait. */
enum activity {
    ACTIVITY_COMPUTE,
    ACTIVITY_IO, /* in the C library */
    ACTIVITY_MPI_IO,
    ACTIVITY_COMM,
    ACTIVITY_MPI_OTHER,
    ACTIVITY_IDLE,
    ACTIVITY_THREADS, /* a thread runtime's own time, which the tables count as comm */
    ACTIVITY_COUNT
};

static inline bool activity_is_mpi(unsigned activity) {
    return activity >= ACTIVITY_MPI_IO && activity <= ACTIVITY_MPI_OTHER;
}

static inline bool activity_is_io(unsigned activity) {
    return activity == ACTIVITY_IO || activity == ACTIVITY_MPI_IO;
}

/* Whether it is in one of the calls that are numbered and linked. */
static inline bool activity_may_wait(unsigned activity) {
    return activity > ACTIVITY_IO;
}

static inline bool activity_is_of_threads(unsigned activity) {
    return activity >= ACTIVITY_IDLE;
}

/* Those in which a runtime may spin. */
static inline bool activity_is_of_runtime(unsigned activity) {
    return activity == ACTIVITY_COMM || activity_is_of_threads(activity);
}

/* What the analysis must know of an MPI function or a call of a thread runtime, beyond the records in its calls. */
enum call_role {
    CALL_PLAIN,
    CALL_RECEIVE,
    CALL_IPROBE,
    CALL_TEST,
    CALL_WAIT_ANY,
    CALL_SYNCHRONOUS_SEND,
    CALL_NEIGHBOURHOOD,
    CALL_QUERY, /* about a message that was probed */
    CALL_ABORT,
    CALL_WINDOW_POST,
    CALL_WINDOW_START,
    CALL_WINDOW_COMPLETE,
    CALL_WINDOW_WAIT,
    /* Those from here on mean something without any record, and those after the first are rare. */
    CALL_BLOCKING_RECEIVE,
    CALL_BLOCKING_PROBE,
    CALL_INIT,
    CALL_FINALIZE,
    CALL_FILE, /* of MPI-IO or of the C library */
    /* Those from here on are of threads. */
    CALL_THREADS,
    CALL_THREAD_BARRIER,
    CALL_TASK_WAIT,
    CALL_IDLE,
    CALL_FORK,
    /* Other tools do not say which condition variable it is. */
    CALL_SIGNAL,
    CALL_AWAIT_SIGNAL,
};

struct region_meaning {
    uint32_t event; /* the same for regions of one name; stages have names of their own */
    uint32_t stage; /* NONE for an event */
    uint8_t activity;
    uint8_t role;
};

struct counter_meaning {
    uint32_t total; /* its place among a thread's running totals; NONE if its records are ignored */
    uint32_t extra; /* NONE for flops */
    enum known_counter known;
    bool is_total, may_fall;
    bool is_counted_flops; /* by the hardware */
};

struct vocabulary {
    const struct definitions *definitions;
    struct region_meaning *regions;
    size_t region_count;
    struct names events, stages;
    uint32_t pause_event, idle_region, fork_region; /* or NONE */
    uint32_t several_stages; /* the stage of that name in a trace that has stages and totals; else MAIN_STAGE */
    struct counter_meaning *counters;
    uint32_t total_count;
    uint32_t cycles_counter; /* NONE unless the hardware counted flops too */
    const struct extras *extras;
    const struct code *code;   /* NULL unless contexts tell calls apart by their callers */
    uint32_t *function_events; /* with that, by function: the event of its name, or NONE */
    const struct files *files; /* NULL unless files are named. It is borrowed */
};

/* As tables show it. A call on a file has another name than its region where one of the program's events has that. */
static inline const char *vocabulary_name(const struct vocabulary *vocabulary, uint32_t region) {
    return vocabulary->events.list.items[vocabulary->regions[region].event].bytes;
}

/* Whether time of that activity in the region lies between the threads of a shared track. Other idle time is that of
 * OpenMP's workers. */
static inline bool vocabulary_is_between_threads(const struct vocabulary *vocabulary, unsigned activity,
                                                 uint32_t region) {
    return activity == ACTIVITY_IDLE && vocabulary->definitions->regions.items[region].kind == REGION_PTHREAD;
}

/* Adds to `extras`, which it borrows. Free it even if this fails. */
bool vocabulary_init(struct vocabulary *vocabulary, const struct definitions *definitions, struct extras *extras,
                     struct error *error);

/* It borrows the code. */
void vocabulary_add_code(struct vocabulary *vocabulary, const struct code *code);

/* Takes in the regions that the definitions have gained. */
bool vocabulary_grow(struct vocabulary *vocabulary, struct error *error);

void vocabulary_free(struct vocabulary *vocabulary);
