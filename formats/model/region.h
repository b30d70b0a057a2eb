/* What sort of thing a named region is. The numbers are stored in journals: add at the end only. */
#pragma once

#include <stdbool.h>

enum region_kind {
    REGION_EVENT,
    REGION_STAGE,
    REGION_MPI,
    REGION_OPENMP,
    REGION_PTHREAD,
    REGION_IO, /* a call of the C library on a file */
    REGION_KIND_COUNT,
    REGION_FUNCTION = REGION_KIND_COUNT /* no region, but a row of a tree that comes from call paths and samples */
};

/* Follows the name of such a row. */
#define ESTIMATE_MARK " (est.)"

static inline const char *region_kind_name(enum region_kind kind) {
    static const char *const names[] = {"event", "stage", "mpi", "openmp", "pthread", "io", "function"};
    return names[kind];
}

static inline bool region_is_of_threads(enum region_kind kind) {
    return kind == REGION_OPENMP || kind == REGION_PTHREAD;
}

/* Nearly every program makes such calls. */
static inline bool region_is_of_libc(enum region_kind kind) {
    return kind == REGION_PTHREAD || kind == REGION_IO;
}

/* What an MPI function, a call on a file or a construct of threads does; or that the compiler marked the function. */
enum region_role {
    ROLE_FUNCTION,
    ROLE_POINT_TO_POINT,
    ROLE_BARRIER, /* of ranks or of threads */
    ROLE_ONE_TO_ALL,
    ROLE_ALL_TO_ONE,
    ROLE_ALL_TO_ALL,
    ROLE_OTHER_COLLECTIVE,
    ROLE_FILE_IO,
    ROLE_ONE_SIDED,
    ROLE_COMPILED,
    /* The time in these is the thread runtime's, but for that in the blocks below. */
    ROLE_IMPLICIT_BARRIER,
    ROLE_CRITICAL,
    ROLE_ORDERED,
    ROLE_TASK_WAIT,
    ROLE_TASK_CREATE,
    ROLE_THREAD_CALL, /* any other */
    /* These are blocks of the program's own code. */
    ROLE_PARALLEL,
    ROLE_LOOP,
    ROLE_SECTIONS,
    ROLE_SINGLE,
    ROLE_CRITICAL_BLOCK,
    ROLE_ORDERED_BLOCK,
    ROLE_TASK,
    ROLE_FILE_METADATA, /* any call on a file that neither moves its data nor syncs it */
    ROLE_COUNT
};

/* The stage that is current while none is pushed. */
#define MAIN_STAGE_NAME "Main Stage"

/* The event that a thread is in while all recording is paused. */
#define PAUSE_NAME "(recording paused)"

/* The events that an OpenMP worker is in between two parallel regions, and another thread while it starts one. No
 * record names them, but every trace that is read from disk and has OpenMP has both. */
#define IDLE_NAME "(idle worker)"
#define FORK_NAME "(starting a parallel region)"

/* The event that a track is in from the end of one thread to the start of the next that shares it. */
#define BETWEEN_THREADS_NAME "(between threads)"

/* The stage of a thread that follows the main one, where that has only totals and was in several. */
#define SEVERAL_STAGES_NAME "(several stages)"

/* The event that stands for a gap in a thread's records, and for any event whose name is lost. */
#define LOST_NAME "(lost to damage)"

/* What else has a name, and perhaps a communicator. */
enum resource_kind { RESOURCE_WINDOW, RESOURCE_FILE, RESOURCE_KIND_COUNT };

/* A compiled function whose name is not known is called by its file, this, and its offset in hexadecimal. */
#define OFFSET_MARK "+0x"

/* In the place of a sampled function: code in no file, and the callers that were not found. */
#define UNKNOWN_CODE_NAME "(unknown code)"
#define CUT_STACK_NAME "(callers not known)"

/* In the place of Python's frames, where the recorder came too late to read them. */
#define UNREAD_PYTHON_NAME "(Python frames not read)"
#define UNREAD_PYTHON_FILE "<python>"
