/* Tries the system calls in a child, since a seccomp filter may kill whoever makes one. */
#include "tools/cli/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_ERRNO_STATUS = PERF_ALLOWED + 1 };

static bool perf_allows(bool with_kernel) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .disabled = 1,
                                         .exclude_kernel = !with_kernel,
                                         .exclude_hv = 1};
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0;
}

static int try_calls(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)process_vm_readv(getpid(), NULL, 0, NULL, 0, 0);
    return perf_allows(true) ? PERF_ALLOWED : perf_allows(false) ? PERF_OUTSIDE_KERNEL : FIRST_ERRNO_STATUS + errno;
}

/* The child's end sends no signal, so the answer comes even where SIGCHLD is ignored. */
enum perf_access perf_access(void) {
    int status = 0;
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0)
        syscall(SYS_exit, try_calls());
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child)
        return PERF_REFUSED;
    if (!WIFEXITED(status))
        return PERF_KILLS;
    errno = WEXITSTATUS(status) - FIRST_ERRNO_STATUS;
    return errno < 0 ? (enum perf_access)WEXITSTATUS(status) : PERF_REFUSED;
}
