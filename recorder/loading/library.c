/* dlsym, and a walk over the loaded objects. */
#include "recorder/loading/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

void *object_of(void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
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
