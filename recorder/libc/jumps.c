/* Stands in front of the calls that end frames behind the sources' backs. setjmp.h is not included, since it may rename
 * these functions. C++'s runtime has no stand-ins, since a process may hold two. */
#include <dlfcn.h>

#include "recorder/loading/originals.h"
#include "recorder/sources/functions/functions.h"
#include "recorder/sources/io/calls.h"

#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)

typedef void jump(uintptr_t *buffer, int value);

/* A plugin that links spur's library loads it too late to stand in front. */
__attribute__((constructor)) static void watch_jumps(void) {
    spur_internal_host()->jumps->is_watched = dlsym(RTLD_DEFAULT, "longjmp") != libc_original(LIBC_longjmp);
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
        tell_mpi();                                                                                                    \
        io_before_jump();                                                                                              \
        functions_jump_to(stack_pointer_in(buffer));                                                                   \
        ((jump *)libc_original(LIBC_##name))(buffer, value);                                                           \
    }
JUMPS(X)
#undef X
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
