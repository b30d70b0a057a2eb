/* What the calling contexts of a trace mean to a reader: whose code each is, and which are worth showing. Any thread
 * may read it. */
#pragma once

#include "formats/model/definitions.h"

/* X(name, text). Each LIBRARY_OTHER goes by its own name. */
#define LIBRARIES(X)                                                                                                   \
    X(OWN, "my code")                                                                                                  \
    X(MPI, "MPI")                                                                                                      \
    X(OPENMP, "OpenMP runtime")                                                                                        \
    X(BLAS, "BLAS and LAPACK")                                                                                         \
    X(FFT, "FFTW")                                                                                                     \
    X(SYSTEM, "C library and language runtimes")                                                                       \
    X(PYTHON, "Python and its standard library")                                                                       \
    X(IO, "(file I/O)")                                                                                                \
    X(IDLE, "(idle threads)")                                                                                          \
    X(SPUR, "spur")                                                                                                    \
    X(UNKNOWN, UNKNOWN_CODE_NAME)                                                                                      \
    X(UNSAMPLED, UNSAMPLED_NAME)

/* Time outside MPI that no sample stands for. */
#define UNSAMPLED_NAME "(no samples)"

enum library {
#define X(name, text) LIBRARY_##name,
    LIBRARIES(X)
#undef X
        LIBRARY_OTHER
};

/* A line of a function by way of its callers, as outputs show it. spur's wrappers, MPI's bindings, the start-up of a
 * process or thread and an interpreter whose own frames are known are left out. */
struct code_frame {
    uint32_t caller; /* an earlier one, or NONE */
    uint32_t function, line;
    uint32_t user; /* the nearest of the user's code from here outward, or NONE */
    bool is_inlined;
    bool is_body; /* the OpenMP runtime called it */
};

struct code_context {
    uint32_t frame;   /* the nearest from here outward. A context that has none shown is one by itself */
    uint32_t library; /* whose time a sample there is: what MPI or BLAS calls is theirs */
    uint32_t depth : 31;
    bool is_in_file_call : 1; /* under spur's stand-in for one, and in the C library */
};

/* It borrows the definitions. All zeroes is empty. */
struct code {
    const struct definitions *definitions;
    VECTOR(struct code_frame) frames;
    struct code_context *contexts;
    char **names; /* by function: without parameters, and without the underscore that Fortran adds */
    size_t name_count;
    struct names libraries; /* the first are those of `enum library` */
};

void code_init(struct code *code, const struct definitions *definitions);
void code_free(struct code *code);

/* The frame of a record's `callers`, or NONE. */
static inline uint32_t code_of_callers(const struct code *code, uint32_t callers) {
    return callers ? code->contexts[callers - 1].frame : NONE;
}

/* The frame that time there counts for: the user's nearest, or else itself. NONE gives NONE. */
static inline uint32_t code_user(const struct code *code, uint32_t frame) {
    return frame == NONE || code->frames.items[frame].user == NONE ? frame : code->frames.items[frame].user;
}

static inline uint32_t code_function(const struct code *code, uint32_t frame) {
    return frame == NONE ? NONE : code->frames.items[frame].function;
}

/* Of the callers of two calls: the frame of the innermost function that both came through, or NONE. */
uint32_t code_shared_by(const struct code *code, uint32_t callers, uint32_t other_callers);

/* "CommBrick::reverse_comm (comm_brick.cpp:601)", without namespaces. The caller frees it. */
char *code_text(const struct code *code, uint32_t frame, bool with_line);

/* The last frames, at most `most`, as "a > b (file:line)". The caller frees it. */
char *code_path_text(const struct code *code, uint32_t frame, uint32_t most);

/* An order of frames that does not depend on their numbers. NONE comes last. */
int code_compare(const struct code *code, uint32_t frame, uint32_t other);
