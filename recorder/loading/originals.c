/* Another library's constructor may call a stand-in before spur's runs, but only from the first thread. */
#include "recorder/loading/originals.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

static void *originals[LIBC_FUNCTION_COUNT];
static bool are_found;

__attribute__((constructor(101))) static void find_originals(void) {
    static const char *const names[] = {
#define X(name) #name,
        LIBC_FUNCTIONS(X)
#undef X
    };
    int saved_errno = errno;
    for (int i = 0; !are_found && i < LIBC_FUNCTION_COUNT; i++)
        originals[i] = dlsym(RTLD_NEXT, names[i]);
    if (!are_found)
        dlerror(); /* an older C library lacks some, and the program's next dlerror must not report that */
    are_found = true;
    errno = saved_errno;
}

void *libc_original(enum libc_function function) {
    if (!are_found)
        find_originals();
    return originals[function];
}
