/* Tells libraries by the names of their files, and those that are linked statically by their functions. */
#include "analyzer/result/code.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/model/file_functions.h"
#include "formats/symbols/readable.h"

/* It is done on stacks that do not lead back to the program. */
#define OWN_WORK_NAME "(spur's own work)"

enum trait {
    IS_HIDDEN = 1 << 0,
    IS_INTERPRETER = 1 << 1, /* hidden where Python's own frames are known */
    IS_SCRIPT = 1 << 2,
    IS_USERS = 1 << 3,
    MAY_SERVE_SPUR = 1 << 5,  /* where spur calls it, it is a part of that */
    IS_START = 1 << 4,        /* of a context: it and all its callers start the process or thread */
    PASSES_ON = 1 << 6,       /* a stand-in of spur's, whose callees are its caller's */
    IS_UNDER_OPENMP = 1 << 7, /* of a context: only spur lies between it and the OpenMP runtime */
    IS_FILE_CALL = 1 << 8,    /* with PASSES_ON */
};

struct meaning {
    uint32_t library;
    unsigned traits;
};

struct known_library {
    const char *pattern;
    struct meaning meaning;
};

/* The first that matches counts. */
static const struct known_library files[] = {
    {"libspur*", {LIBRARY_SPUR, IS_HIDDEN}},
    {"lib@(mpi_@(mpifh|usempi*|cxx)|mpi?(ch)@(fort|cxx))[._]*", {LIBRARY_MPI, IS_HIDDEN}},
    {"@(lib@(mpi[._]|mpich|open-pal|open-rte|mca_|pmix|uc[pst].|fabric|psm)|mca_)*", {LIBRARY_MPI, 0}},
    {"lib@(gomp|omp|iomp5|nvomp|craymp)[.-]*", {LIBRARY_OPENMP, 0}},
    {"lib@(*blas|*lapack|mkl_|@(blis|flame)[.-]|armpl|sci_@(cray|gnu|intel|aocc|nvidia)|essl|[st]atlas|atlas.so.3)*",
     {LIBRARY_BLAS, 0}},
    {"libfftw*", {LIBRARY_FFT, 0}},
    {"lib@(hdf5*|netcdf*|pnetcdf|adios*|cgns|silo*|exodus*|cfitsio|z|z-ng|bz2|lzma|lz4|sz|aec|boost_iostreams)[.-]*",
     {LIBRARY_OTHER, 0}},
    {"lib@(sqlite3|lmdb|png*([0-9])|jpeg|tiff|xml2|gdal|eccodes|arrow|parquet|xdrfile)[.-]*", {LIBRARY_OTHER, 0}},
    {"lib@(zstd|papi|pfm|dw|elf)[.-]*", {LIBRARY_OTHER, MAY_SERVE_SPUR}},
    {"@(lib@(c|m|mvec|pthread|dl|rt|stdc++|c++|c++abi|gcc_s|gfortran|quadmath|[amt]san|ubsan)[.-]*|ld-*.so*|\\[vdso])",
     {LIBRARY_SYSTEM, 0}},
    {"lib@(ifcore|ifport|imf|svml|intlc|irc|flang|nvf|nvcpumath)*", {LIBRARY_SYSTEM, 0}},
    {"@(libpython[23]*|python?([23]*(.+([0-9]))*([a-z]))|platform-python*|?(lib)pypy*)",
     {LIBRARY_PYTHON, IS_INTERPRETER}},
};

static const struct known_library paths[] = {
    {UNREAD_PYTHON_FILE, {LIBRARY_PYTHON, IS_USERS | IS_SCRIPT}},
    {"*/mpi4py/*", {LIBRARY_MPI, IS_HIDDEN}},
    {"*/spur/python*/spur?(/__init__).py", {LIBRARY_SPUR, IS_HIDDEN}},
    {"*-packages/@(numpy|scipy|petsc4py|h5py|netCDF4|h5netcdf|tables|zarr|xarray|pandas)/*", {LIBRARY_OTHER, 0}},
    {"*-packages/*.so*", {LIBRARY_OTHER, 0}},
    {"*-packages/*", {LIBRARY_OTHER, IS_USERS}},
    {"@(*/lib?(64)/python3*/*|<frozen *)", {LIBRARY_PYTHON, 0}},
};

/* With LIBRARY_OTHER, a function stays in the library of its object. */
static const struct known_library functions[] = {
    {"H5*([A-Z])@(_|[a-z])*|@(nc|nc[34]|NC|NC[34]|ncmpi|ncmpio|nf|nf90)_*|gz@(open|read|write|close|printf|_)*",
     {LIBRARY_OTHER, 0}},
    {"?(P)MPI_[A-Z][a-z]*|MPI@(R|D|DI|DU)_*|ompi_*", {LIBRARY_MPI, 0}},
    {"GOMP_*|gomp_*|__kmp*", {LIBRARY_OPENMP, 0}},
    {"[sdcz]gemm_?(@(kernel|beta|[io][nt]copy)*)|mkl_*", {LIBRARY_BLAS, 0}},
    {"fftw?([fl])_*", {LIBRARY_FFT, 0}},
    {"std::*|__gnu_cxx::*|_gfortran*|\\[plt]", {LIBRARY_SYSTEM, 0}},
    {"\\(unknown code\\)|\\(callers not known\\)", {LIBRARY_UNKNOWN, 0}},
};

/* Those of spur's functions that call the C library on the program's behalf. */
static const struct known_library stand_ins[] = {
    {"?(recorded_)pthread_*|sem_*|wait_for_mutex|dl_iterate_phdr|mmap|aio_*|lio_listio",
     {LIBRARY_SPUR, IS_HIDDEN | PASSES_ON}},
#define X(name) #name "|"
    {FILE_FUNCTIONS(X) "p@(read|write)vv2|@(read|write|seek|close|stat)_stream",
     {LIBRARY_SPUR, IS_HIDDEN | PASSES_ON | IS_FILE_CALL}},
#undef X
};

static const struct meaning *find(const struct known_library *list, size_t count, const char *text) {
    const struct meaning *found = NULL;
    for (size_t i = 0; !found && i < count; i++) {
        char *pattern = must_format("@(%s)", list[i].pattern);
        found = fnmatch(pattern, text, FNM_EXTMATCH) == 0 ? &list[i].meaning : NULL;
        free(pattern);
    }
    return found;
}

/* The name may be that for large files. */
static const struct meaning *find_stand_in(char *name) {
    char *large = strstr(name, "64");
    if (large)
        memmove(large, large + strlen("64"), strlen(large + strlen("64")) + 1);
    return find(stand_ins, LENGTH(stand_ins), name);
}

/* A package of Python's goes by its folder. A program, unlike a library, has no .so in its name. */
static struct meaning meaning_of_object(struct code *code, const char *path) {
    if (strcmp(path, "<__array_function__ internals>") == 0) /* code that NumPy before 1.25 makes as it starts */
        path = "site-packages/numpy/";
    const struct meaning *known = find(files, LENGTH(files), basename(path));
    known = known ? known : find(paths, LENGTH(paths), path);
    struct meaning meaning =
        known ? *known : (struct meaning){strstr(basename(path), ".so") ? LIBRARY_OTHER : LIBRARY_OWN, IS_USERS};
    const char *package = strstr(path, "-packages/");
    const char *name = package ? package + strlen("-packages/") : basename(path);
    if (meaning.library == LIBRARY_OTHER)
        must_succeed((meaning.library = names_add_bytes(&code->libraries, 0, name, strcspn(name, "/"))) != NONE);
    return meaning;
}

static struct meaning *meanings_of_functions(struct code *code) {
    const struct definitions *definitions = code->definitions;
    struct meaning *meanings = must_allocate(definitions->functions.count, sizeof *meanings);
    struct names objects = {0};
    VECTOR(struct meaning) of_objects = {0};
    for (size_t i = 0; i < definitions->functions.count; i++) {
        const struct sampled_function *function = &definitions->functions.items[i];
        uint32_t object = names_add(&objects, 0, function->object);
        must_succeed(object != NONE);
        if (object >= of_objects.count)
            *MUST_ADD(&of_objects) = meaning_of_object(code, function->object);
        /* Only the start of a name decides, and a template's may be very long. */
        char *start = must(strndup(function->name, 32));
        bool is_foreign_method = strstr(start, "::") && !starts_with(start, "std::") && *start != '_';
        const struct meaning *known = of_objects.items[object].traits & IS_USERS && !is_foreign_method
                                          ? find(functions, LENGTH(functions), start)
                                      : of_objects.items[object].library == LIBRARY_SPUR ? find_stand_in(start)
                                                                                         : NULL;
        meanings[i] = known ? *known : of_objects.items[object];
        meanings[i].library =
            known && known->library == LIBRARY_OTHER ? of_objects.items[object].library : meanings[i].library;
        code->names[i] = must(readable_without_decoration(function->name));
        free(start);
    }
    free(of_objects.items);
    names_free(&objects);
    return meanings;
}

/* Python's frames are the only ones whose object is their source file. */
static struct meaning meaning_of_context(const struct definitions *definitions, const struct calling_context *context,
                                         struct meaning meaning) {
    const char *file = context->line == NONE ? "" : definitions->lines.items[context->line].file;
    if (*file && strcmp(file, definitions->functions.items[context->function].object) == 0)
        meaning.traits |= IS_SCRIPT;
    if (context->is_inlined && (strstr(file, "/usr/include/") || strstr(file, "/include/bits/") ||
                                strstr(file, "/lib/gcc/") || strstr(file, "/include/c++/")))
        meaning.traits &= ~(unsigned)IS_USERS;
    return meaning;
}

struct building {
    struct code *code;
    struct map steps, frames;    /* a step is a frame without its caller */
    VECTOR(bool) is_interpreter; /* by frame */
    VECTOR(bool) is_of_openmp;   /* the same, for its runtime */
    bool knows_interpreter;      /* then its start and end, which run no script, take one level */
};

static uint32_t frame_of(struct building *self, uint32_t caller, const struct calling_context *context,
                         struct meaning meaning) {
    unsigned traits = meaning.traits;
    struct code *code = self->code;
    uint64_t key = pair_key(2 * context->function + context->is_inlined, context->line);
    uint32_t step = map_get(&self->steps, key);
    if (step == NONE)
        must_succeed(map_put(&self->steps, key, step = (uint32_t)self->steps.count));
    uint32_t frame = map_get(&self->frames, pair_key(caller, step));
    if (frame != NONE)
        return frame;
    must_succeed(map_put(&self->frames, pair_key(caller, step), frame = (uint32_t)code->frames.count));
    uint32_t user = traits & IS_USERS ? frame : caller == NONE ? NONE : code->frames.items[caller].user;
    *MUST_ADD(&code->frames) =
        (struct code_frame){caller, context->function, context->line, user, context->is_inlined, false};
    *MUST_ADD(&self->is_interpreter) = traits & IS_INTERPRETER;
    *MUST_ADD(&self->is_of_openmp) = meaning.library == LIBRARY_OPENMP;
    return frame;
}

static uint32_t caller_of_runtime(const struct building *self, uint32_t frame) {
    while (frame != NONE && self->is_of_openmp.items[frame])
        frame = self->code->frames.items[frame].caller;
    return frame;
}

/* The body of a construct goes by the name of the function that it stands in, and takes that one's place. */
static uint32_t caller_of_body(const struct building *self, uint32_t frame, const char *name) {
    const struct code *code = self->code;
    frame = caller_of_runtime(self, frame);
    bool is_own = frame != NONE && strcmp(code->names[code_function(code, frame)], name) == 0;
    return is_own ? code->frames.items[frame].caller : frame;
}

/* What a context hands on to those that it calls. */
struct inheritance {
    uint32_t frame;
    unsigned traits;
    uint32_t library; /* that calls them */
};

/* For a call on a file with only the C library above it, which flushes the streams at the exit. */
static uint32_t frame_of_exit(const struct code *code, const struct calling_context *call) {
    const struct calling_context *contexts = code->definitions->contexts.items;
    uint32_t at = call->parent;
    while (contexts[at].parent != NONE && strcmp(code->names[contexts[at].function], "exit") != 0)
        at = contexts[at].parent;
    return code->contexts[contexts[at].parent == NONE ? call->parent : at].frame;
}

/* A stripped program's entry point has no name, and Fortran's main is the compiler's. All that MPI or a numerical
 * library calls is its own, but for the OpenMP runtime. */
static struct inheritance place_context(struct building *self, uint32_t index, struct meaning own,
                                        struct inheritance outer) {
    struct code *code = self->code;
    const struct calling_context *context = &code->definitions->contexts.items[index];
    const struct code_context *parent =
        context->parent == NONE ? &(struct code_context){0} : &code->contexts[context->parent];
    const char *name = code->names[context->function];
    bool is_root = context->parent == NONE && (strstr(name, OFFSET_MARK) || strcmp(name, "_start") == 0);
    bool is_start = (outer.traits & IS_START) && (own.library == LIBRARY_SYSTEM || is_root);
    bool is_inside = parent->library == LIBRARY_MPI ||
                     ((parent->library == LIBRARY_BLAS || parent->library == LIBRARY_FFT) && !(own.traits & IS_USERS) &&
                      own.library != LIBRARY_OPENMP && own.library != LIBRARY_SPUR && own.library != LIBRARY_MPI) ||
                     (own.library == LIBRARY_SYSTEM && outer.library != LIBRARY_OWN && outer.library < LIBRARY_UNKNOWN);
    if (parent->library == LIBRARY_SPUR && (own.traits & MAY_SERVE_SPUR))
        own = (struct meaning){LIBRARY_SPUR, IS_HIDDEN};
    if (parent->library == LIBRARY_MPI && !(own.traits & IS_SCRIPT))
        own.traits &= ~(unsigned)IS_USERS;
    unsigned has_script = (outer.traits | own.traits) & IS_SCRIPT;
    while (has_script && outer.frame != NONE && self->is_interpreter.items[outer.frame])
        outer.frame = code->frames.items[outer.frame].caller;
    if (outer.frame != NONE && strcmp(name, "MAIN__") == 0 &&
        strcmp(code->names[code_function(code, outer.frame)], "main") == 0)
        outer.frame = code->frames.items[outer.frame].caller;
    bool is_under_openmp = parent->library == LIBRARY_OPENMP || (outer.traits & IS_UNDER_OPENMP);
    if (is_under_openmp && own.library == LIBRARY_SPUR)
        outer.frame = caller_of_runtime(self, outer.frame);
    else if (is_under_openmp && (own.traits & IS_USERS))
        outer.frame = caller_of_body(self, outer.frame, name);
    bool is_in_interpreter = self->knows_interpreter && outer.frame != NONE && self->is_interpreter.items[outer.frame];
    bool is_shown =
        !is_start && !(own.traits & IS_HIDDEN) && !((has_script || is_in_interpreter) && (own.traits & IS_INTERPRETER));
    uint32_t frame = is_shown ? frame_of(self, outer.frame, context, own) : outer.frame;
    if (is_shown && is_under_openmp && (own.traits & IS_USERS))
        code->frames.items[frame].is_body = true;
    uint32_t stand_in = frame != NONE                                            ? frame
                        : (own.traits & IS_FILE_CALL) && context->parent != NONE ? frame_of_exit(code, context)
                        : parent->library == LIBRARY_SPUR                        ? parent->frame
                                                          : frame_of(self, NONE, context, (struct meaning){0});
    if (frame == NONE && own.library == LIBRARY_SPUR && parent->library != LIBRARY_SPUR &&
        !(own.traits & IS_FILE_CALL)) {
        free(code->names[context->function]);
        code->names[context->function] = must_copy(OWN_WORK_NAME);
    }
    uint32_t library = !is_inside || (own.traits & IS_SCRIPT) ? own.library
                       : own.library == LIBRARY_SYSTEM        ? outer.library
                                                              : parent->library;
    bool is_in_file_call = own.library == LIBRARY_SYSTEM && (parent->is_in_file_call || (outer.traits & IS_FILE_CALL));
    code->contexts[index] = (struct code_context){stand_in, library, parent->depth + 1U, is_in_file_call};
    unsigned passes_on = (own.traits | (context->is_inlined ? outer.traits : 0)) & (PASSES_ON | IS_FILE_CALL);
    return (struct inheritance){frame,
                                has_script | passes_on |
                                    (is_under_openmp && own.library == LIBRARY_SPUR ? IS_UNDER_OPENMP : 0) |
                                    (is_start ? IS_START : 0),
                                passes_on ? outer.library : library};
}

void code_init(struct code *code, const struct definitions *definitions) {
    static const char *const library_names[] = {
#define X(name, text) text,
        LIBRARIES(X)
#undef X
    };
    *code = (struct code){definitions, .contexts = must_allocate(definitions->contexts.count, sizeof *code->contexts),
                          .names = must_allocate(definitions->functions.count, sizeof *code->names),
                          definitions->functions.count};
    for (size_t i = 0; i < LENGTH(library_names); i++)
        must_succeed(names_add(&code->libraries, 1, library_names[i]) != NONE);
    struct building self = {.code = code};
    struct meaning *meanings = meanings_of_functions(code);
    for (size_t i = 0; i < definitions->contexts.count; i++)
        self.knows_interpreter |=
            meaning_of_context(definitions, &definitions->contexts.items[i], (struct meaning){0}).traits & IS_SCRIPT;
    struct inheritance *handed_on = must_allocate(definitions->contexts.count, sizeof *handed_on);
    for (uint32_t i = 0; i < definitions->contexts.count; i++) {
        const struct calling_context *context = &definitions->contexts.items[i];
        struct inheritance first = {NONE, definitions_are_spurs(definitions) ? IS_START : 0, LIBRARY_OWN};
        handed_on[i] = place_context(&self, i, meaning_of_context(definitions, context, meanings[context->function]),
                                     context->parent == NONE ? first : handed_on[context->parent]);
    }
    map_free(&self.steps);
    map_free(&self.frames);
    free(self.is_interpreter.items);
    free(self.is_of_openmp.items);
    free(handed_on);
    free(meanings);
}

void code_free(struct code *code) {
    for (size_t i = 0; i < code->name_count; i++)
        free(code->names[i]);
    free(code->names);
    free(code->frames.items);
    free(code->contexts);
    names_free(&code->libraries);
    *code = (struct code){0};
}

/* Where the paths part, they may still be at two places of one function. */
uint32_t code_shared_by(const struct code *code, uint32_t callers, uint32_t other_callers) {
    const struct calling_context *all = code->definitions->contexts.items;
    uint32_t one = callers - 1;
    uint32_t other = other_callers - 1;
    while (one != NONE && other != NONE &&
           (all[one].parent != all[other].parent || all[one].function != all[other].function)) {
        uint32_t depth = code->contexts[one].depth;
        uint32_t other_depth = code->contexts[other].depth;
        one = depth >= other_depth ? all[one].parent : one;
        other = other_depth >= depth ? all[other].parent : other;
    }
    return one == NONE || other == NONE ? NONE : code->frames.items[code->contexts[one].frame].user;
}

char *code_text(const struct code *code, uint32_t frame, bool with_line) {
    const struct code_frame *own = &code->frames.items[frame];
    const char *name = readable_without_namespaces(code->names[own->function]);
    if (!with_line || own->line == NONE)
        return must_copy(name);
    const struct source_line *line = &code->definitions->lines.items[own->line];
    /* The file says more than what sets a static function off from its namesakes. */
    const char *origin = strstr(name, " (");
    return must_format("%.*s (%s:%" PRIu32 ")", origin ? (int)(origin - name) : (int)strlen(name), name,
                       basename(line->file), line->number);
}

char *code_path_text(const struct code *code, uint32_t frame, uint32_t most) {
    char *text = code_text(code, frame, true);
    while (--most > 0 && (frame = code->frames.items[frame].caller) != NONE) {
        char *name = code_text(code, frame, false);
        must_append(&name, " > %s", text);
        free(text);
        text = name;
    }
    return text;
}

int code_compare(const struct code *code, uint32_t frame, uint32_t other) {
    const struct definitions *definitions = code->definitions;
    while (frame != other && frame != NONE && other != NONE) {
        const struct code_frame *a = &code->frames.items[frame];
        const struct code_frame *b = &code->frames.items[other];
        int order =
            strcmp(definitions->functions.items[a->function].name, definitions->functions.items[b->function].name);
        order = order ? order
                : a->line == NONE || b->line == NONE
                    ? COMPARE(a->line == NONE, b->line == NONE)
                    : COMPARE(definitions->lines.items[a->line].number, definitions->lines.items[b->line].number);
        if (order)
            return order;
        frame = a->caller;
        other = b->caller;
    }
    return COMPARE(frame == NONE, other == NONE);
}
