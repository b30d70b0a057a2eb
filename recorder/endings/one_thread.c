/* The kernel lets only a process with one thread make or enter a user namespace, or enter one of mounts or of time.
 * Rootless containers do that. These stand in front of the calls, so that spur's threads do not count. Allocators call
 * syscall while they start, when dlsym would not work, so the system calls are made here. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>

#include "recorder/core/host.h"

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_ARGUMENTS = 6, HIGHEST_ERROR = 4095 };

struct system_call {
    long number, arguments[MOST_ARGUMENTS];
};

static inline long enter_kernel(void *data) {
    const struct system_call *call = data;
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

static long with_errno(long result) {
    if (result >= 0 || result < -HIGHEST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

static long call_alone(long number, long first, long second) {
    return with_errno(spur_internal_host()->retry_alone(enter_kernel, &(struct system_call){number, {first, second}}));
}

EXPORTED int unshare(int flags) {
    return (int)call_alone(SYS_unshare, flags, 0);
}

EXPORTED int setns(int fd, int nstype) {
    return (int)call_alone(SYS_setns, fd, nstype);
}

/* As libc's does, it passes on six arguments, however many there are. */
__attribute__((no_sanitize("address"))) EXPORTED long syscall(long sysno, ...) {
    struct system_call call = {.number = sysno};
    va_list rest;
    va_start(rest, sysno);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        call.arguments[i] = va_arg(rest, long);
    va_end(rest);
    return sysno == SYS_unshare || sysno == SYS_setns ? call_alone(sysno, call.arguments[0], call.arguments[1])
                                                      : with_errno(enter_kernel(&call));
}
