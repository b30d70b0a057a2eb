/* Stands in front of syscall, and of the functions that are no more than one system call. Allocators call syscall while
 * they start, when dlsym would not work, so the calls are made here.
 *
 * The kernel lets only a process with one thread make or enter a user namespace, or enter one of mounts or of time, as
 * rootless containers do. spur's threads must not count there. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>

#include "formats/model/record.h"
#include "recorder/core/host.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/io/descriptors.h"

enum { MOST_ARGUMENTS = 6, HIGHEST_ERROR = 4095 };

struct system_call {
    long number, arguments[MOST_ARGUMENTS];
};

BEFORE_SANITIZER static inline long enter_kernel(const struct system_call *call) {
    const long *given = call->arguments;
#if defined(__x86_64__)
    register long fourth __asm__("r10") = given[3];
    register long fifth __asm__("r8") = given[4];
    register long sixth __asm__("r9") = given[5];
    long result = call->number;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(given[0]), "S"(given[1]), "d"(given[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = call->number;
    register long result __asm__("x0") = given[0];
    register long second __asm__("x1") = given[1];
    register long third __asm__("x2") = given[2];
    register long fourth __asm__("x3") = given[3];
    register long fifth __asm__("x4") = given[4];
    register long sixth __asm__("x5") = given[5];
    __asm__ volatile("svc 0"
                     : "+r"(result)
                     : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
#endif
    return result;
}

BEFORE_SANITIZER static long with_errno(long result) {
    if (result >= 0 || result < -HIGHEST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

static bool is_refused_for_threads(long result) {
    return result == -EINVAL || result == -EUSERS;
}

/* The kernel lets go of what a thread shared a little after it has taken the thread off its lists. */
static long try_again(void *call, bool had_helpers) {
    enum { ATTEMPTS = 5, PAUSE_NS = 200000 };
    long result = enter_kernel(call);
    for (long attempt = 1; had_helpers && attempt < ATTEMPTS && is_refused_for_threads(result); attempt++) {
        nanosleep(&(struct timespec){.tv_nsec = attempt * PAUSE_NS}, NULL);
        result = enter_kernel(call);
    }
    return result;
}

/* The threads step aside only after a refusal, since some calls that need none of that keep them from coming back. */
BEFORE_SANITIZER static long make(struct system_call *call) {
    long result = 0;
    switch (call->number) {
    case SYS_unshare:
    case SYS_setns:
        result = enter_kernel(call);
        return with_errno(is_refused_for_threads(result) ? spur_internal_host()->call_alone(try_again, call) : result);
    case SYS_execve:
    case SYS_execveat:
        spur_internal_host()->process_ends(EXIT_STATUS_UNKNOWN);
        result = enter_kernel(call);
        spur_internal_host()->process_goes_on();
        return with_errno(result);
    case SYS_exit_group:
        spur_internal_host()->process_ends(call->arguments[0] & 0xFF);
        break;
    case SYS_exit: /* no handler runs that would end the helper, which would keep the process alive */
        if (enter_kernel(&(struct system_call){.number = SYS_gettid}) == getpid())
            spur_internal_host()->call_alone(try_again, call);
        break;
    case SYS_kill:
        spur_internal_host()->signal_is_sent((int)call->arguments[0], (int)call->arguments[1]);
        break;
    case SYS_close:
        descriptor_forget((int)call->arguments[0]);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        descriptor_forget((int)call->arguments[1]);
        break;
    case CLOSE_RANGE_CALL:
        descriptors_forget((unsigned)call->arguments[0], (unsigned)call->arguments[1]);
        break;
    default:
        break;
    }
    return with_errno(enter_kernel(call));
}

EXPORTED int unshare(int flags) {
    return (int)make(&(struct system_call){SYS_unshare, {flags}});
}

EXPORTED int setns(int fd, int nstype) {
    return (int)make(&(struct system_call){SYS_setns, {fd, nstype}});
}

/* glibc declares it only since 2.34. */
EXPORTED int stand_in_execveat(int folder, const char *path, char *const *arguments, char *const *environment,
                               int flags) __asm__("execveat");
int stand_in_execveat(int folder, const char *path, char *const *arguments, char *const *environment, int flags) {
    return (int)make(
        &(struct system_call){SYS_execveat, {folder, (long)path, (long)arguments, (long)environment, flags}});
}

/* As libc's does, it passes on six arguments, however many there are. */
BEFORE_SANITIZER EXPORTED long syscall(long sysno, ...) {
    struct system_call call = {.number = sysno};
    va_list rest;
    va_start(rest, sysno);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        call.arguments[i] = va_arg(rest, long);
    va_end(rest);
    return make(&call);
}
