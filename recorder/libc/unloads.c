/* Stands in front of dlclose, after which an address may mean other code, and of dl_iterate_phdr, whose callbacks
 * run under the loader's lock. */
#include <dlfcn.h>
#include <link.h>

#include "recorder/core/host.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/samples/sampler.h"

static const struct recorder_host *started_host;

__attribute__((constructor)) static void start(void) {
    __atomic_store_n(&started_host, spur_internal_host(), __ATOMIC_RELAXED);
}

/* Before, for another thread that loads a library into the gap at once; and after, since destructors have run. */
EXPORTED int dlclose(void *handle) {
    spur_internal_host()->note_unload();
    sampler_meets_unload();
    int status = ORIGINAL(dlclose)(handle);
    spur_internal_host()->note_unload();
    sampler_meets_unload();
    return status;
}

/* A child of fork has begun again at 0. */
BEFORE_SANITIZER static void leave_loader(uint32_t *const *users) {
    if (*users && __atomic_load_n(*users, __ATOMIC_RELAXED) > 0)
        __atomic_sub_fetch(*users, 1, __ATOMIC_RELAXED);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED BEFORE_SANITIZER int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data) {
    const struct recorder_host *host = __atomic_load_n(&started_host, __ATOMIC_RELAXED);
    __attribute__((cleanup(leave_loader))) uint32_t *users =
        host && !host->sampling->is_visiting() ? host->tracks->loader_users : NULL;
    if (users)
        __atomic_add_fetch(users, 1, __ATOMIC_SEQ_CST);
    return ORIGINAL(dl_iterate_phdr)(callback, data);
}
