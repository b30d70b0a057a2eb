/* Looks PETSc's functions and variables up. */
#include "recorder/sources/petsc/petsc_library.h"

#include <dlfcn.h>
#include <string.h>

#include "recorder/core/host.h"

enum { OLDEST_MINOR = 18, HANDLER_SLOTS = 4 };

struct petsc petsc;

static const struct library *bound;

/* A slot is used rather than a handler of spur's own, since making one is collective, and changes what PetscLogIsActive
 * says. An array of another size has a layout that spur does not know. */
static struct petsc_handler_slot *find_slot(void) {
    const ElfW(Sym) *symbol = dynamic_symbol(&bound->object, "PetscLogHandlers");
    struct petsc_handler_slot *slots = library_variable(bound, "PetscLogHandlers");
    return symbol && symbol->st_size == HANDLER_SLOTS * sizeof *slots ? &slots[HANDLER_SLOTS - 1] : NULL;
}

static bool has_known_logging(struct error *missed) {
    int (*get_version)(int64_t *, int64_t *, int64_t *, int64_t *) = library_function(bound, "PetscGetVersionNumber");
    int64_t numbers[4] = {0};
    if (get_version)
        get_version(&numbers[0], &numbers[1], &numbers[2], &numbers[3]);
    int major = (int)numbers[0];
    int minor = (int)numbers[1];
    return (major == 3 && minor >= OLDEST_MINOR && (petsc.slot || (petsc.begin && petsc.end))) ||
           FAIL(missed,
                "The events of PETSc %d.%d are not recorded, only its MPI calls, since it has no logging that spur "
                "knows. Use PETSc 3.18 or later, built with logging",
                major, minor);
}

bool petsc_bind(const struct library *library, struct error *missed) {
    bound = library;
    petsc = (struct petsc){.fortran_initialize = library_function(library, "petscinitializef_")};
#define X(name, parameters) petsc.name = library_function(library, #name);
    PETSC_FUNCTIONS(X)
#undef X
    if (petsc.PetscLogSet) {
        petsc.begin = library_variable(library, "PetscLogPLB");
        petsc.end = library_variable(library, "PetscLogPLE");
    } else {
        petsc.slot = find_slot();
    }
    return has_known_logging(missed) &&
           (library_refers_to(library, "PetscLogEventRegister") ||
            FAIL(missed,
                 "The events of PETSc are not recorded, only its MPI calls, since %s is linked with -Bsymbolic. Use a "
                 "PETSc that is linked without that",
                 library->object.path));
}

struct thread_variable {
    char name[64];
    const double *address;
};

/* Only the dynamic linker knows where a thread has its variables. */
static void find_thread_variable(void *data) {
    struct thread_variable *variable = data;
    void *handle = dlopen(bound->object.path, RTLD_LAZY | RTLD_NOLOAD);
    variable->address = handle ? dlsym(handle, variable->name) : NULL;
}

const double *petsc_counter(const char *name, bool *is_of_thread) {
    struct thread_variable own = {0};
    memcpy(mempcpy(own.name, name, strlen(name)), "_th", sizeof "_th");
    const ElfW(Sym) *symbol = dynamic_symbol(&bound->object, own.name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_TLS)
        return library_variable(bound, name);
    *is_of_thread = true;
    spur_internal_host()->visit(find_thread_variable, &own);
    return own.address;
}
