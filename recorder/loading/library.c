/* A walk over the loaded objects. */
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
