/* The MPI that the wrappers are built for. They are not linked with it, so that they can never load a second MPI into
 * the process: every function and every predefined handle is looked up in the one that is there. */
#pragma once

#include <mpi.h>
#include <pthread.h>

#include "recorder/sources/mpi/plugin.h"
#include "recorder/sources/mpi/real.h"

/* Local queries that the wrappers make. */
#define MPI_QUERIES(X)                                                                                                 \
    X(Cart_shift)                                                                                                      \
    X(Cartdim_get)                                                                                                     \
    X(Dist_graph_neighbors_count)                                                                                      \
    X(Dist_graph_neighbors)                                                                                            \
    X(Graph_neighbors)                                                                                                 \
    X(Graph_neighbors_count)                                                                                           \
    X(Topo_test)                                                                                                       \
    X(Comm_get_errhandler)                                                                                             \
    X(Comm_set_errhandler)                                                                                             \
    X(Errhandler_free)                                                                                                 \
    X(Comm_group)                                                                                                      \
    X(Comm_rank)                                                                                                       \
    X(Comm_remote_group)                                                                                               \
    X(Comm_remote_size)                                                                                                \
    X(Comm_size)                                                                                                       \
    X(Comm_test_inter)                                                                                                 \
    X(Error_class)                                                                                                     \
    X(Get_elements_x)                                                                                                  \
    X(Group_free)                                                                                                      \
    X(Group_translate_ranks)                                                                                           \
    X(Initialized)                                                                                                     \
    X(Query_thread)                                                                                                    \
    X(Test_cancelled)                                                                                                  \
    X(Type_size_x)

struct abi {
    const struct recorder_host *host;
#define X(name) __typeof__(PMPI_##name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    MPI_QUERIES(X)
#undef X
    MPI_Comm world, self, null_communicator;
    __typeof__(PMPI_Group_size) *Group_size; /* without it, one-sided epochs are not recorded */
    MPI_Group null_group;
    MPI_Datatype byte, null_type;
    MPI_Request null_request, done_request;
    MPI_Message no_process_message;
    MPI_Op no_op;
    void (*pause)(void), (*resume)(void);
    int (*report_request_errors)(int count, MPI_Request *requests, const char *function); /* only in Open MPI */
    bool are_jumps_watched;                                                               /* see host.h */
    bool folds_polls, has_persistent_receives;
    bool has_sessions;
    bool is_down; /* before MPI_Init or after MPI_Finalize, when a query would abort in the place of the program's call
                   */
    bool threads_call_at_once; /* MPI_THREAD_MULTIPLE, or a session, which may have it */
    pthread_mutex_t lock;      /* of the tables of communicators and requests */
};

extern struct abi abi __attribute__((visibility("hidden")));
extern struct real_functions real __attribute__((visibility("hidden")));

/* Handles are pointers in one ABI and integers in another. */
#define HANDLE_KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* Whether it is a handle that MPI gives to all operations that finish at once. */
static inline bool is_shared_request(MPI_Request handle) {
#ifdef OPEN_MPI
    return handle == abi.done_request;
#else
    enum { KIND_SHIFT = 30, BUILT_IN = 1 };
    return (uint32_t)handle >> KIND_SHIFT == BUILT_IN;
#endif
}

static inline void tables_lock(void) {
    if (abi.threads_call_at_once)
        pthread_mutex_lock(&abi.lock);
}

static inline void tables_unlock(void) {
    if (abi.threads_call_at_once)
        pthread_mutex_unlock(&abi.lock);
}

/* Asking for the size of no type would call the error handler before the program's own call could. */
static inline bool is_type(MPI_Datatype type) {
#ifdef OPEN_MPI
    return type && type != abi.null_type;
#else
    /* The top bits of MPICH's handles say where the object is kept, if anywhere, and the next four what it is. */
    enum { PLACE_SHIFT = 30, OBJECT_SHIFT = 26, OBJECT_MASK = 15 };
    return (uint32_t)type >> PLACE_SHIFT != 0 &&
           ((uint32_t)type >> OBJECT_SHIFT & OBJECT_MASK) == ((uint32_t)MPI_BYTE >> OBJECT_SHIFT & OBJECT_MASK);
#endif
}

static inline uint64_t bytes_of(MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0 && is_type(type) && !abi.is_down)
        abi.Type_size_x(type, &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

static inline uint64_t bytes_in_status(const MPI_Status *status) {
    MPI_Count bytes = 0;
    abi.Get_elements_x(status, abi.byte, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

static inline int class_of_error(int code) {
    int error_class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        abi.Error_class(code, &error_class);
    return error_class;
}

/* Marks a status before a call. Where an error handler leaves the call, it tells whether a message was used up. */
enum { UNFILLED_SOURCE = INT32_MIN };

/* A message that was too long is used up all the same. */
static inline bool message_arrived(int result) {
    return result == MPI_SUCCESS || class_of_error(result) == MPI_ERR_TRUNCATE;
}

/* MPI_Pcontrol. Level 0 holds one pause, however often it is set, and 1 lets go of it. Level 2 asks for a flush, which
 * a journal does not need, and the standard gives the others no meaning. */
void abi_set_profiling_level(int level);

/* Without its tables the recorder would write wrong records, so it stops. */
void abi_out_of_memory(void);
