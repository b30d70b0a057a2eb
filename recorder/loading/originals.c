/* Another library's constructor may call a stand-in before spur's runs, but only from the first thread. */
#include "recorder/loading/originals.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#define X(name) #name,
const char *const libc_names[] = {LIBC_FUNCTIONS(X)};
#undef X

void *libc_originals[LIBC_FUNCTION_COUNT];
static bool are_found;

/* An older C library lacks some, and the program's next dlerror must not report that. */
BEFORE_SANITIZER static void find_original(enum libc_function function) {
    int saved_errno = errno;
    if (!libc_originals[function] && !(libc_originals[function] = dlsym(RTLD_NEXT, libc_names[function])))
        dlerror();
    errno = saved_errno;
}

__attribute__((constructor(101))) static void find_originals(void) {
    for (int function = 0; function < LIBC_FUNCTION_COUNT; function++)
        find_original(function);
    are_found = true;
}

/* An early caller may be an allocator that is starting, and the search for a function that is missing would call it. */
BEFORE_SANITIZER void *libc_find_original(enum libc_function function) {
    if (!are_found)
        find_original(function);
    return libc_originals[function];
}
