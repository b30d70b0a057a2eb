/* At the first call of an MPI, this tells that one's ABI, and attaches the wrappers for it. */
#include "recorder/loading/interposer.h"

#include <dlfcn.h>
#include <spur/spur.h>
#include <string.h>

#include "formats/base/text.h"
#include "formats/base/vector.h"
#include "recorder/loading/library.h"
#include "recorder/sources/mpi/plugin.h"

/* functions.txt has all that communicates, up to this version of the standard. */
enum { NEWEST_VERSION = 5, NEWEST_SUBVERSION = 0 };

static const struct {
    const char *telltale; /* a name that only libraries of this ABI have */
    const char *wrappers;
} abis[] = {
    {"ompi_mpi_comm_world", "libspur-mpi-openmpi.so"},
    {"MPIR_Dup_fn", "libspur-mpi-mpich.so"},
};

/* The names come in pairs, of which the second is the profiling name. MPI_Init is the first. */
#define FUNCTION_PAIR(name, role) "MPI_" #name, "PMPI_" #name,
#define EXTENSION_PAIR(name) "MPIX_" #name, "PMPIX_" #name,
static const char *const names[] = {MPI_FUNCTIONS(FUNCTION_PAIR) MPI_EXTENSIONS(EXTENSION_PAIR)};
_Static_assert(FUNCTION_Init == 0 && LENGTH(names) <= MOST_FUNCTIONS, "the names do not suit the interposer");

static size_t function_of_name(size_t name) {
#define X(name) FUNCTION_##name,
    static const enum mpi_function extensions[] = {MPI_EXTENSIONS(X)};
#undef X
    return name / 2 < FUNCTION_COUNT ? name / 2 : extensions[name / 2 - FUNCTION_COUNT];
}

/* Tells wrappers that are linked into the program that this library is there (recorder/static/linked_mpi.c). */
__attribute__((visibility("default"))) const bool spur_internal_interposes_mpi = true;

static const struct library *mpi;
static bool is_attached;

static void *find_function(const char *name) {
    return library_function(mpi, name);
}

static void *find_variable(const char *name) {
    return library_variable(mpi, name);
}

/* NULL for an unknown ABI, and for a tool or a serial stand-in, which has only some of MPI's names. The standard ABI of
 * MPI 5 has a library of its own, which may hold its maker's telltale too. */
static const char *wrappers_for(const struct library *library) {
    if (!library_function(library, "PMPI_Get_version") || strstr(library->object.path, "libmpi_abi."))
        return NULL;
    for (size_t i = 0; i < LENGTH(abis); i++)
        if (library_variable(library, abis[i].telltale))
            return abis[i].wrappers;
    return NULL;
}

static bool bind_wrappers(const char *file, entry_point *targets, struct error *error) {
    static entry_point functions[FUNCTION_COUNT];
    void *wrappers = open_beside_this(file);
    if (!wrappers)
        return FAIL(error, "the wrappers for the program's MPI do not load: %s", dlerror());
    for (size_t name = LENGTH(names); name-- > 0;)
        if (name % 2 == 1 && mpi->originals[name])
            functions[function_of_name(name)] = mpi->originals[name];
    struct mpi_binding binding = {spur_internal_host(), find_function, find_variable, functions,
                                  spur_pause,           spur_resume};
    __typeof__(spur_internal_bind_mpi) *bind = dlsym(wrappers, "spur_internal_bind_mpi");
    if (!bind || !bind(&binding))
        return FAIL(error, "%s does not fit this spur or the program's MPI", file);
    for (size_t name = 0; name < LENGTH(names); name++)
        if (mpi->originals[name | 1])
            targets[name] = functions[function_of_name(name)];
    return true;
}

static bool knows_version(struct error *missed) {
    int (*get_version)(int *, int *) = find_function("PMPI_Get_version");
    int version = 0;
    int subversion = 0;
    get_version(&version, &subversion);
    return version < NEWEST_VERSION || (version == NEWEST_VERSION && subversion <= NEWEST_SUBVERSION) ||
           FAIL(missed,
                "The functions that MPI has gained after version %d.%d are not recorded, and %s has version %d.%d. If "
                "the program calls them, install a newer spur",
                NEWEST_VERSION, NEWEST_SUBVERSION, mpi->object.path, version, subversion);
}

static bool attach(const struct library *library, entry_point *targets, struct error *missed) {
    const char *wrappers = wrappers_for(library);
    /* A tool, or a library that translates between ABIs, passes its calls on to an MPI, where they are recorded. */
    if (!wrappers)
        return library_has_peer(library) ||
               FAIL(missed,
                    "The calls of MPI are not recorded, since spur has no wrappers for the ABI of %s. Build the "
                    "program with Open MPI, or with MPICH or one of its relatives",
                    library->object.path);
    if (mpi)
        return library_is_second(library, missed);
    mpi = library;
    /* Its mutexes are never recorded, and Open MPI 5 takes one each time that it polls. */
    if (starts_with(basename(library->object.path), "libmpi")) {
        library_pass_by(library, LIBC_pthread_mutex_lock);
        library_pass_by(library, LIBC_pthread_mutex_unlock);
    }
    struct error cause;
    is_attached = bind_wrappers(wrappers, targets, &cause);
    if (!is_attached)
        return FAIL(missed, "The calls of MPI are not recorded, since %s. Install spur again, with that MPI",
                    cause.message);
    return knows_version(missed);
}

static bool ran_unseen(const struct library *library) {
    int (*initialized)(int *) = library_function(library, "MPI_Initialized");
    int was_initialized = 0;
    /* An unknown library that nobody has called may not bear being asked. */
    return !is_attached && (library->is_called || wrappers_for(library)) && initialized &&
           initialized(&was_initialized) == 0 && was_initialized;
}

const struct interposer mpi_interposer = {
    .title = "MPI",
    .names = names,
    .name_count = LENGTH(names),
    .attach = attach,
    .ran_unseen = ran_unseen,
    .telltales = {"ompi_mpi_init: ", "**mpi_init_thread"},
    .exemption = "spur_internal_interposes_mpi",
    .advice = "Link it with spur-static-mpich or spur-static-openmpi too, or with a shared MPI",
};
