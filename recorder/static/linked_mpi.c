/* On the first MPI call of a program that is linked with an archive of wrappers, points the jumps at those wrappers, or
 * straight at MPI. The linker's --wrap sends both MPI_X and PMPI_X to the jumps, so Fortran's calls come here too. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spur/spur.h>
#include <string.h>

#include "recorder/sources/mpi/plugin.h"
#include "recorder/static/symbols.h"

__attribute__((visibility("hidden"))) struct {
    entry_point by_name, by_profiling_name; /* MPI_X and PMPI_X */
} jump_slots[FUNCTION_COUNT] = {
#define X(name, role) {first_call, first_call},
    MPI_FUNCTIONS(X)
#undef X
};

#define JUMPS(name, role)                                                                                              \
    ASSEMBLY_FUNCTION("__wrap_MPI_" #name, NEXT_JUMP) ASSEMBLY_FUNCTION("__wrap_PMPI_" #name, NEXT_JUMP)
DEFINE_JUMPS(MPI_FUNCTIONS(JUMPS));

static const char *const profiling_names[FUNCTION_COUNT] = {
#define X(name, role) "PMPI_" #name,
    MPI_FUNCTIONS(X)
#undef X
};

static void *find_symbol(const char *name) {
    const struct linked_symbol *symbol = linked_symbols;
    while (symbol->name && strcmp(symbol->name, name) != 0)
        symbol++;
    return symbol->address;
}

/* If MPI is a shared library after all, every call passes through a preloaded libspur-mpi, which must be alone in
 * recording it. libspur-mpi also looks for the first name among the program's constants, and then does not warn
 * of a static MPI. */
static bool is_recorded_by_preload(void) {
    bool found = dlsym(RTLD_NEXT, "spur_internal_interposes_mpi") && dlsym(RTLD_NEXT, "PMPI_Get_version");
    dlerror(); /* the program's next dlerror must not report our look-ups */
    return found;
}

static void bind_all(void) {
    static entry_point functions[FUNCTION_COUNT];
    for (int i = 0; i < FUNCTION_COUNT; i++)
        functions[i] = (entry_point)find_symbol(profiling_names[i]);
    struct mpi_binding binding = {spur_internal_host(), find_symbol, find_symbol, functions, spur_pause, spur_resume};
    if (binding.host->is_wanted() && !is_recorded_by_preload() && !spur_internal_bind_mpi(&binding))
        binding.host->warn("the program was linked with another version of spur. "
                           "MPI calls are not recorded; the program goes on");
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        /* MPI's own MPI_X is an alias of PMPI_X. Another tool's must still be called, and comes back by PMPI_X. */
        void *by_name = find_symbol(profiling_names[i] + 1);
        bool is_mpi_itself = by_name == find_symbol(profiling_names[i]);
        jumps_set(&jump_slots[i].by_profiling_name, functions[i]);
        jumps_set(&jump_slots[i].by_name, is_mpi_itself ? functions[i] : (entry_point)by_name);
    }
}

entry_point jumps_resolve(entry_point *slot) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, bind_all);
    errno = saved_errno;
    return *slot;
}
