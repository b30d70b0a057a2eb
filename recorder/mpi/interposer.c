/* On the first MPI call, finds the MPI that the process really loaded, and points the jumps at the wrappers for its
 * ABI, or straight at that MPI if there are none. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "formats/base/error.h"
#include "formats/base/vector.h"
#include "recorder/loading/library.h"
#include "recorder/mpi/jumps.h"

static const struct {
    const char *telltale; /* a name that only libraries of this ABI export */
    const char *wrappers;
} abis[] = {
    {"ompi_mpi_comm_world", "libspur-mpi-openmpi.so"},
    {"MPIR_Dup_fn", "libspur-mpi-mpich.so"},
};

static const char *const profiling_names[FUNCTION_COUNT] = {
#define X(name, role) "PMPI_" #name,
    MPI_FUNCTIONS(X)
#undef X
};

/* Tells wrappers that are linked into the program that this library is there (recorder/static/linked_mpi.c). */
__attribute__((visibility("default"))) const bool spur_internal_interposes_mpi = true;

static struct library mpi = {RTLD_NEXT};

static void *find_function(const char *name) {
    return library_function(&mpi, name);
}

static void *find_variable(const char *name) {
    return library_variable(&mpi, name);
}

static bool load_wrappers(const struct mpi_binding *binding, struct error *error) {
    size_t abi = 0;
    while (abi < LENGTH(abis) && !find_function(abis[abi].telltale))
        abi++;
    Dl_info info;
    if (abi == LENGTH(abis))
        return FAIL(error, "%s is an MPI that spur has no wrappers for",
                    dladdr(find_function("MPI_Init"), &info) ? info.dli_fname : "the program's MPI");

    void *wrappers = open_beside_this(abis[abi].wrappers);
    if (!wrappers)
        return FAIL(error, "cannot load the wrappers for the program's MPI: %s", dlerror());
    __typeof__(spur_internal_bind_mpi) *bind = dlsym(wrappers, "spur_internal_bind_mpi");
    return (bind && bind(binding)) || FAIL(error, "%s does not fit this spur or the program's MPI", abis[abi].wrappers);
}

/* MPI_ERR_OTHER in Open MPI, MPI_ERR_INTERN in MPICH, and some error in all. */
static int missing_function(void) {
    return 16;
}

/* Only a program that looks functions up, by dlsym or weak symbols, can call one that its MPI does not have. */
static void explain_missing(const entry_point *slot) {
    static bool explained;
    if (explained)
        return;
    explained = true;
    size_t function = (size_t)((const char *)slot - (const char *)jump_slots) / sizeof *jump_slots;
    struct error error;
    error_set(&error, "the program called %s, which it found in spur but which no MPI in the process has",
              profiling_names[function] + (slot == &jump_slots[function].by_name));
    error_advise(&error, "Such calls return an error");
    spur_internal_host()->warn(error.message);
}

static void bind_all(void) {
    static entry_point functions[FUNCTION_COUNT];
    for (int i = 0; i < FUNCTION_COUNT; i++)
        functions[i] = (entry_point)find_function(profiling_names[i]);
    struct mpi_binding binding = {spur_internal_host(), find_function, find_variable, functions};
    struct error error;
    if (binding.host->is_wanted() && !load_wrappers(&binding, &error)) {
        error_advise(&error, "MPI calls are not recorded; the program goes on");
        binding.host->warn(error.message);
    }
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        /* Another tool's MPI_X, or a serial stand-in for MPI, must still be called. A tool's call to PMPI_X then comes
         * back here. */
        void *by_name = find_function(profiling_names[i] + 1);
        bool is_mpi_itself = object_of(by_name) == object_of(find_function(profiling_names[i]));
        /* A jump must never lead into an object that has been unloaded. */
        if (!is_mpi_itself)
            keep_loaded(by_name);
        if (functions[i])
            jumps_set(&jump_slots[i].by_profiling_name, functions[i]);
        if (by_name)
            jumps_set(&jump_slots[i].by_name, is_mpi_itself ? functions[i] : (entry_point)by_name);
    }
    void *start = find_function("PMPI_Init");
    library_hold_only(&mpi, start ? start : find_function("MPI_Init"));
}

entry_point jumps_resolve(entry_point *slot) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool bound;
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (!bound && library_find(&mpi, "MPI_Init")) {
        bind_all();
        bound = true;
    }
    entry_point target = *slot;
    if (target == first_call) {
        explain_missing(slot);
        target = (entry_point)missing_function;
    }
    dlerror(); /* the program's next dlerror must not report our look-ups */
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return target;
}
