/* Stands in front of the calls of libc that end frames, or free addresses, behind the hooks' back. setjmp.h is not
 * included, since it may rename these functions. C++'s runtime has no stand-ins, since a process may hold two. */
#include <dlfcn.h>

#include "recorder/adapters/functions.h"

#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)

typedef void jump(uintptr_t *buffer, int value);

uint32_t library_unloads;

static struct {
#define X(name) jump *name;
    JUMPS(X)
#undef X
    int (*dlclose)(void *handle);
} real;

/* Ahead of time, since a jump may come from a signal handler. Other libraries' constructors may run before this. */
__attribute__((constructor)) static void find_real(void) {
#define X(name) real.name = dlsym(RTLD_NEXT, #name);
    JUMPS(X)
#undef X
    real.dlclose = dlsym(RTLD_NEXT, "dlclose");
    spur_internal_host()->jumps->is_watched = true;
}

static void tell_mpi(void) {
    void (*before_jump)(void) = __atomic_load_n(&spur_internal_host()->jumps->before_jump, __ATOMIC_ACQUIRE);
    if (before_jump)
        before_jump();
}

/* glibc stores it scrambled with a secret of the thread's. Where this gives 0, the next hook finds the frames gone. */
static uintptr_t stack_pointer_in(const uintptr_t *buffer) {
#if defined(__x86_64__) && defined(__GLIBC__)
    enum { PLACE = 6, ROTATION = 17 };
    uintptr_t secret = 0;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return (buffer[PLACE] >> ROTATION | buffer[PLACE] << (64 - ROTATION)) ^ secret;
#else
    (void)buffer;
    return 0;
#endif
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): libc's names */
#define X(name)                                                                                                        \
    EXPORTED jump stand_in_##name __asm__(#name);                                                                      \
    void stand_in_##name(uintptr_t *buffer, int value) {                                                               \
        if (!real.name)                                                                                                \
            find_real();                                                                                               \
        tell_mpi();                                                                                                    \
        functions_jump_to(stack_pointer_in(buffer));                                                                   \
        real.name(buffer, value);                                                                                      \
    }
JUMPS(X)
#undef X
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */

/* Before, for another thread that loads a library into the gap at once; and after, since destructors have run. */
EXPORTED int dlclose(void *handle) {
    if (!real.dlclose)
        find_real();
    __atomic_add_fetch(&library_unloads, 1, __ATOMIC_ACQ_REL);
    int status = real.dlclose(handle);
    __atomic_add_fetch(&library_unloads, 1, __ATOMIC_ACQ_REL);
    return status;
}
