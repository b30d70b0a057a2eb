/* In a child, since PAPI leaves handlers and descriptors behind that the program would inherit. */
#include "tools/cli/counters.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/must.h"
#include "recorder/sampler/papi_plugin.h"
#include "tools/cli/preload.h"

static void ignore_overflow(int set, void *address, long long which, void *context) {
    (void)set;
    (void)address;
    (void)which;
    (void)context;
}

static bool try_here(const struct sample_options *options, struct error *error) {
    char *path = library_path(PAPI_LIBRARY);
    bool is_built = library_is_installed(PAPI_LIBRARY);
    void *library = is_built ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    free(path);
    const struct papi_plugin *papi = library ? dlsym(library, PAPI_PLUGIN_NAME) : NULL;
    int set = 0;
    if (!is_built)
        return FAIL(error,
                    "this spur was built without PAPI, so it has no counters. Install PAPI (Debian: libpapi-dev) and "
                    "spur again, or use --sample alone");
    return papi ? papi->begin(options, ignore_overflow, &set, error) : FAIL(error, "cannot load PAPI: %s", dlerror());
}

bool try_counters(const struct sample_options *options, struct error *error) {
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return FAIL_SYSTEM(error, "cannot try PAPI's counters");
    if (child == 0) {
        if (try_here(options, error))
            error->message[0] = '\0';
        _exit(write(ends[1], error, sizeof *error) < 0);
    }
    close(ends[1]);
    if (read(ends[0], error, sizeof *error) != sizeof *error)
        error_set(error, "PAPI crashed when it tried %s. See whether papi_avail works", options->papi_names[0]);
    close(ends[0]);
    waitpid(child, NULL, 0);
    return error->message[0] == '\0';
}
