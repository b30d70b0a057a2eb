/* What sort of thing a named region is. The numbers are stored in journals: add at the end only. */
#pragma once

enum region_kind {
    REGION_EVENT,
    REGION_STAGE,
    REGION_MPI,
    REGION_KIND_COUNT,
    REGION_FUNCTION = REGION_KIND_COUNT /* no region, but a row of a tree that comes from call paths and samples */
};

/* Follows the name of such a row. */
#define ESTIMATE_MARK " (est.)"

static inline const char *region_kind_name(enum region_kind kind) {
    return kind == REGION_STAGE ? "stage" : kind == REGION_MPI ? "mpi" : kind == REGION_FUNCTION ? "function" : "event";
}

/* What an MPI function does, which viewers use to group and colour it; or that the compiler marked the function. */
enum region_role {
    ROLE_FUNCTION,
    ROLE_POINT_TO_POINT,
    ROLE_BARRIER,
    ROLE_ONE_TO_ALL,
    ROLE_ALL_TO_ONE,
    ROLE_ALL_TO_ALL,
    ROLE_OTHER_COLLECTIVE,
    ROLE_FILE_IO,
    ROLE_ONE_SIDED,
    ROLE_COMPILED,
    ROLE_COUNT
};

/* The stage that is current while none is pushed. */
#define MAIN_STAGE_NAME "Main Stage"

/* The event that a thread is in while all recording is paused. */
#define PAUSE_NAME "(recording paused)"

/* The event that stands for a gap in a thread's records, and for any event whose name is lost. */
#define LOST_NAME "(lost to damage)"

/* What else of MPI's has a name and a communicator. */
enum resource_kind { RESOURCE_WINDOW, RESOURCE_FILE, RESOURCE_KIND_COUNT };

/* A compiled function whose name is not known is called by its file, this, and its offset in hexadecimal. */
#define OFFSET_MARK "+0x"

/* In the place of a sampled function: code in no file, and the callers that were not found. */
#define UNKNOWN_CODE_NAME "(unknown code)"
#define CUT_STACK_NAME "(callers not known)"

/* In the place of Python's frames, where the recorder came too late to read them. */
#define UNREAD_PYTHON_NAME "(Python frames not read)"
#define UNREAD_PYTHON_FILE "<python>"
