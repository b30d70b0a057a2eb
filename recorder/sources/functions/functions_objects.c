/* From a function's address to its file and offset, and to the filter's verdict. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "formats/filter/filter.h"
#include "recorder/loading/library.h"
#include "recorder/loading/objects.h"
#include "recorder/sources/functions/functions.h"

#define JUDGE_LIBRARY "libspur-symbols.so"

void function_objects_free(struct function_thread *thread) {
    for (size_t i = 0; i < thread->objects.count; i++) {
        free(thread->objects.items[i].path);
        free(thread->objects.items[i].identity);
    }
    free(thread->objects.items);
    memset(&thread->objects, 0, sizeof thread->objects);
}

static const struct loaded_object *describe(struct function_thread *thread, const struct dl_phdr_info *object) {
    uint32_t unloads = __atomic_load_n(thread->unloads, __ATOMIC_ACQUIRE);
    if (thread->objects.count > 0 && thread->objects.items[0].unloads != unloads)
        function_objects_free(thread);
    for (size_t i = 0; i < thread->objects.count; i++)
        if (thread->objects.items[i].headers == object->dlpi_phdr)
            return &thread->objects.items[i];
    char *path = object_path(object);
    char *identity = path ? strdup(object_identity(object, path).text) : NULL;
    if (!identity || !VECTOR_RESERVE(&thread->objects, 1)) {
        free(path);
        free(identity);
        return NULL;
    }
    thread->objects.items[thread->objects.count] = (struct loaded_object){object->dlpi_phdr, unloads, path, identity};
    return &thread->objects.items[thread->objects.count++];
}

/* Only a filter and a limit on size need names while the program runs, so only then is a reader of symbols loaded. */
static bool is_excluded(const struct loaded_object *object, uint64_t offset, size_t *name_bytes) {
    static function_judge *judge;
    static bool has_warned;
    const struct recorder_host *host = spur_internal_host();
    if (filter_is_empty(host->filter) && !host->has_size_limit())
        return false;
    struct error warning = {""};
    function_judge *found = __atomic_load_n(&judge, __ATOMIC_ACQUIRE);
    if (!found && !__atomic_load_n(&has_warned, __ATOMIC_RELAXED)) {
        void *library = open_beside_this(JUDGE_LIBRARY);
        found = library ? dlsym(library, FUNCTION_JUDGE_NAME) : NULL;
        __atomic_store_n(&judge, found, __ATOMIC_RELEASE);
        if (!found)
            error_set(&warning, "functions are recorded without the filter: %s", dlerror());
    }
    bool excluded = found && found(host->filter, object->path, object->identity, offset, name_bytes, &warning);
    host->note_matches();
    if (warning.message[0] && !filter_is_empty(host->filter) &&
        !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        host->warn_once_per_job(warning.message);
    return excluded;
}

uint32_t function_region(struct function_thread *thread, uintptr_t address) {
    struct dl_phdr_info found;
    const struct loaded_object *object = object_around(address, &found) ? describe(thread, &found) : NULL;
    size_t name_bytes = 0;
    if (!object || is_excluded(object, address - found.dlpi_addr, &name_bytes))
        return 0;
    return spur_internal_host()->function(object->path, object->identity, address - found.dlpi_addr, name_bytes);
}
