/* Another library's constructor may call a stand-in before spur's runs, but only from the first thread. */
#include "recorder/loading/originals.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#define X(name) #name,
const char *const libc_names[] = {LIBC_FUNCTIONS(X)};
#undef X

void *libc_originals[LIBC_FUNCTION_COUNT];
static bool are_found;

/* glibc has these twice: for old programs, and under this version for all others. Before 2.36, dlsym with RTLD_NEXT
 * gives the first. dlvsym alone would pass by another library that stands in line. */
static const char *const present_versions[LIBC_FUNCTION_COUNT] = {
#if defined(__x86_64__)
    [LIBC_pthread_cond_init] = "GLIBC_2.3.2",
    [LIBC_pthread_cond_destroy] = "GLIBC_2.3.2",
    [LIBC_pthread_cond_wait] = "GLIBC_2.3.2",
    [LIBC_pthread_cond_timedwait] = "GLIBC_2.3.2",
    [LIBC_pthread_cond_signal] = "GLIBC_2.3.2",
    [LIBC_pthread_cond_broadcast] = "GLIBC_2.3.2",
    [LIBC_realpath] = "GLIBC_2.3",
    [LIBC_lio_listio] = "GLIBC_2.4",
#else
    [LIBC_quick_exit] = "GLIBC_2.24",
#endif
};

BEFORE_SANITIZER static void *find_next(enum libc_function function) {
    const char *name = libc_names[function];
    void *next = dlsym(RTLD_NEXT, name);
    bool is_first = present_versions[function] && next == dlvsym(RTLD_NEXT, name, FIRST_GLIBC);
    return is_first ? dlvsym(RTLD_NEXT, name, present_versions[function]) : next;
}

/* An older C library lacks some, and the program's next dlerror must not report that. */
BEFORE_SANITIZER static void find_original(enum libc_function function) {
    int saved_errno = errno;
    if (!libc_originals[function] && !(libc_originals[function] = find_next(function)))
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
