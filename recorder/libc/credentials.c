/* glibc repeats a change of user or groups on every thread, and aborts if it fails on one. It does on spur's, if the
 * program has kept capabilities for its own thread, as setpriv and container tools do. So these stand in front of such
 * changes, and spur's threads step aside. They come back with the caller's new credentials. */
#include <grp.h>

#include "recorder/core/host.h"
#include "recorder/loading/originals.h"

/* The name, the parameters, and the arguments, which are each passed as a word. */
#define CHANGES(X)                                                                                                     \
    X(setuid, (uid_t user), user)                                                                                      \
    X(seteuid, (uid_t user), user)                                                                                     \
    X(setreuid, (uid_t real, uid_t effective), real, effective)                                                        \
    X(setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)                                   \
    X(setgid, (gid_t group), group)                                                                                    \
    X(setegid, (gid_t group), group)                                                                                   \
    X(setregid, (gid_t real, gid_t effective), real, effective)                                                        \
    X(setresgid, (gid_t real, gid_t effective, gid_t saved), real, effective, saved)                                   \
    X(setgroups, (size_t count, const gid_t *groups), count, (uintptr_t)groups)                                        \
    X(initgroups, (const char *user, gid_t group), (uintptr_t)user, group)

typedef int change_function(uintptr_t first, uintptr_t second, uintptr_t third);

struct change {
    change_function *function;
    uintptr_t arguments[3];
};

static long make(void *data, bool had_helpers) {
    (void)had_helpers;
    const struct change *change = data;
    return change->function(change->arguments[0], change->arguments[1], change->arguments[2]);
}

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name): libc's declarators */
#define X(name, parameters, ...)                                                                                       \
    EXPORTED int name parameters {                                                                                     \
        return (int)spur_internal_host()->call_alone(make,                                                             \
                                                     &(struct change){libc_original(LIBC_##name), {__VA_ARGS__}});     \
    }
CHANGES(X)
#undef X
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
