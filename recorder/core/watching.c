/* The calls go straight to the kernel, or ThreadSanitizer would take them for races with the program's. */
#include "recorder/core/watching.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/journal/writer.h"
#include "recorder/core/session.h"

/* All epolls and eventfds share one inode, so spur's are told by the signal for O_ASYNC, which they never send. */
enum { MARK = SIGSTKFLT };

enum { MOST_EVENTS = 8, NS_PER_MS = 1000000, LONGEST_REST_MS = 60000 };

static int epoll = -1, bell = -1;

static bool is_ours(int descriptor) {
    return descriptor >= 0 && syscall(SYS_fcntl, descriptor, F_GETSIG) == MARK;
}

static int keep(int descriptor) {
    struct kept_descriptor kept;
    if (descriptor < 0 || !descriptor_keep(&kept, descriptor))
        return -1;
    if (syscall(SYS_fcntl, kept.number, F_SETSIG, MARK) == 0)
        return kept.number;
    close(kept.number);
    return -1;
}

static bool add(int to, int descriptor, void *owner) {
    return syscall(SYS_epoll_ctl, to, EPOLL_CTL_ADD, descriptor,
                   &(struct epoll_event){EPOLLIN | EPOLLET, {.ptr = owner}}) == 0;
}

bool watching_add(int descriptor, void *owner) {
    if (epoll < 0 && bell < 0) {
        int made = keep(SPURS_OPEN(&session.openings, epoll_create1(EPOLL_CLOEXEC)));
        __atomic_store_n(&bell, keep(SPURS_OPEN(&session.openings, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))),
                         __ATOMIC_SEQ_CST);
        if (add(made, bell, NULL))
            __atomic_store_n(&epoll, made, __ATOMIC_SEQ_CST);
        else if (made >= 0)
            close(made);
    }
    return watching_goes_on() && add(epoll, descriptor, owner);
}

bool watching_goes_on(void) {
    return is_ours(__atomic_load_n(&epoll, __ATOMIC_SEQ_CST)) && is_ours(bell);
}

size_t watching_rest(uint64_t rest_ns, void **owners, size_t most) {
    struct epoll_event events[MOST_EVENTS];
    uint64_t rest_ms = rest_ns / NS_PER_MS + (rest_ns % NS_PER_MS > 0);
    long count = syscall(SYS_epoll_pwait, epoll, events, most < MOST_EVENTS ? most : MOST_EVENTS,
                         rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS, NULL, 0);
    size_t found = 0;
    for (long i = 0; i < count; i++)
        if (events[i].data.ptr)
            owners[found++] = events[i].data.ptr;
    return found;
}

void watching_interrupt(void) {
    int descriptor = __atomic_load_n(&bell, __ATOMIC_SEQ_CST);
    if (is_ours(descriptor))
        syscall(SYS_write, descriptor, &(uint64_t){1}, sizeof(uint64_t));
}

void watching_forget(void) {
    if (is_ours(epoll))
        close(epoll);
    if (is_ours(bell))
        close(bell);
    epoll = bell = -1;
}
