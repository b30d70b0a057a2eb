/* Looks PETSc's functions and variables up. */
#include "recorder/adapters/petsc_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>

#include "recorder/core/host.h"
#include "recorder/loading/library.h"

enum { OLDEST_MINOR = 18, HANDLER_SLOTS = 4 };

static struct library library = {RTLD_NEXT};
static struct petsc petsc;

static void find_version(void) {
    int (*get)(int64_t *, int64_t *, int64_t *, int64_t *) = library_function(&library, "PetscGetVersionNumber");
    int64_t numbers[4] = {0};
    if (get && get(&numbers[0], &numbers[1], &numbers[2], &numbers[3]) == 0) {
        petsc.major = (int)numbers[0];
        petsc.minor = (int)numbers[1];
    }
}

/* A slot is used rather than a handler of spur's own, since making one is collective, and changes what PetscLogIsActive
 * says. An array of another size has a layout that spur does not know. */
static struct petsc_handler_slot *find_slot(void) {
    struct petsc_handler_slot *slots = library_variable(&library, "PetscLogHandlers");
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    bool is_known = slots && dladdr1(slots, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
                    symbol->st_size == HANDLER_SLOTS * sizeof *slots;
    return is_known ? &slots[HANDLER_SLOTS - 1] : NULL;
}

static void bind_all(void) {
#define X(name, parameters) petsc.name = library_function(&library, #name);
    PETSC_FUNCTIONS(X)
#undef X
    petsc.fortran_initialize = library_function(&library, "petscinitializef_");
    find_version();
    if (petsc.PetscLogSet) {
        petsc.begin = library_variable(&library, "PetscLogPLB");
        petsc.end = library_variable(&library, "PetscLogPLE");
    } else {
        petsc.slot = find_slot();
    }
    petsc.is_recorded = petsc.major == 3 && petsc.minor >= OLDEST_MINOR && (petsc.slot || (petsc.begin && petsc.end)) &&
                        spur_internal_host()->is_wanted();
    library_hold_only(&library, (void *)petsc.PetscInitialize);
}

const struct petsc *petsc_library(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_bound;
    if (__atomic_load_n(&is_bound, __ATOMIC_ACQUIRE))
        return &petsc;
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (!is_bound && library_find(&library, "PetscInitialize")) {
        bind_all();
        __atomic_store_n(&is_bound, true, __ATOMIC_RELEASE);
    }
    dlerror(); /* the program's next dlerror must not report our look-ups */
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return &petsc;
}

const double *petsc_counter(const char *name, bool *is_of_thread) {
    int saved_errno = errno;
    char own_name[64];
    (void)snprintf(own_name, sizeof own_name, "%s_th", name);
    /* A thread's own variable lies in no object. */
    void *own = dlsym(RTLD_DEFAULT, own_name);
    own = own ? own : dlsym(library.handle, own_name);
    bool is_local = own && !object_of(own);
    *is_of_thread |= is_local;
    const double *counter = is_local ? own : library_variable(&library, name);
    dlerror();
    errno = saved_errno;
    return counter;
}
