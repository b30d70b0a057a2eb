/* Stands in front of dlclose, after which an address may mean other code. */
#include <dlfcn.h>

#include "recorder/core/host.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/samples/sampler.h"

/* Before, for another thread that loads a library into the gap at once; and after, since destructors have run. */
EXPORTED int dlclose(void *handle) {
    spur_internal_host()->note_unload();
    sampler_meets_unload();
    int status = ORIGINAL(dlclose)(handle);
    spur_internal_host()->note_unload();
    sampler_meets_unload();
    return status;
}
