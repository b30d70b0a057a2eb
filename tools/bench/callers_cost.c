/* Prints the nanoseconds of a read of the cycle counter, and those of finding a call path of 20 frames that was seen
 * before. It is the mean of four that part halfway up. */
#include <stdio.h>

#include "formats/journal/clock.h"
#include "recorder/core/host.h"

enum { DEPTH = 20, PATHS = 4, CALLS = 1000000 };

static const struct recorder_host *host;
static volatile uint64_t sink;

static __attribute__((noinline)) uint32_t find_path(struct recorder_thread *thread) {
    uint32_t callers = host->callers(thread, (uintptr_t)__builtin_return_address(0));
    sink = callers;
    return callers;
}

static __attribute__((noinline)) uint32_t do_nothing(struct recorder_thread *thread) {
    sink = thread != NULL;
    return 1;
}

static double time_calls(uint32_t (*call)(struct recorder_thread *)) {
    struct recorder_thread *thread = host->thread();
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CALLS; i++)
        if (!thread || !call(thread))
            return __builtin_nan("");
    return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / CALLS;
}

/* With main and the three frames of the C library's start, they are DEPTH. */
static __attribute__((noinline)) double descend(int depth, int path) {
    double ns = depth == DEPTH - 4          ? time_calls(find_path) - time_calls(do_nothing)
                : depth == DEPTH / 2 + path ? descend(depth + 1, path) + 0 * (double)sink
                                            : descend(depth + 1, path);
    sink = 0;
    return ns;
}

int main(void) {
    host = spur_internal_host();
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CALLS; i++)
        sink = clock_ticks(true);
    double read_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / CALLS;
    double path_ns = 0;
    for (int path = 0; path < PATHS; path++)
        path_ns += descend(1, path) / PATHS;
    printf("%f %f\n", read_ns, path_ns);
    return 0;
}
