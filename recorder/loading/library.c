/* dlsym, and a walk over the loaded objects. */
#include "recorder/loading/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* It comes with the address in `dlpi_addr`. */
static int claim_address(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct dl_phdr_info *found = data;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && found->dlpi_addr - object->dlpi_addr - part->p_vaddr < part->p_memsz) {
            *found = *object;
            return 1;
        }
    }
    return 0;
}

/* dladdr would search the object's symbols too, which takes half a millisecond in PETSc's. */
bool object_around(uintptr_t address, struct dl_phdr_info *object) {
    object->dlpi_addr = address;
    return address && dl_iterate_phdr(claim_address, object);
}

const void *object_of(void *address) {
    struct dl_phdr_info object;
    return object_around((uintptr_t)address, &object) ? object.dlpi_phdr : NULL;
}

void *open_beside_this(const char *name) {
    static char in_this_object;
    struct dl_phdr_info own;
    char path[PATH_MAX];
    const char *own_path = object_around((uintptr_t)&in_this_object, &own) ? own.dlpi_name : "";
    const char *slash = strrchr(own_path, '/');
    (void)snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own_path) : 0, own_path, name);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

void *library_function(const struct library *library, const char *name) {
    static char in_this_object;
    void *found = dlsym(library->handle, name);
    /* The comparison also keeps dlsym from being a tail call, which would change what RTLD_NEXT means. */
    return object_of(found) == object_of(&in_this_object) ? NULL : found;
}

/* The program may hold the copy of a variable that everyone uses, so the search starts with it. */
void *library_variable(const struct library *library, const char *name) {
    void *found = dlsym(RTLD_DEFAULT, name);
    return found ? found : library_function(library, name);
}

struct object_search {
    int remaining;
    char path[PATH_MAX];
};

static int copy_object_path(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct object_search *search = data;
    if (search->remaining-- > 0)
        return 0;
    (void)snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

/* Python and others load libraries where RTLD_NEXT does not see them. dlopen must not be called during the walk over
 * the objects, so each step walks anew. */
bool library_find(struct library *library, const char *function) {
    for (int index = 1; !library_function(library, function); index++) {
        if (library->handle != RTLD_NEXT)
            dlclose(library->handle);
        library->handle = RTLD_NEXT;
        struct object_search search = {.remaining = index};
        if (!dl_iterate_phdr(copy_object_path, &search))
            return false;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        library->handle = object ? object : RTLD_NEXT;
    }
    return true;
}

void *keep_loaded(void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void library_hold_only(struct library *library, void *address) {
    void *held = keep_loaded(address);
    if (held && library->handle != RTLD_NEXT) {
        dlclose(library->handle);
        library->handle = held;
    }
}
