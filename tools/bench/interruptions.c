/* Spins for a second, and prints the share of that time that it was interrupted for, and then what other threads used.
 * Unlike a run's length, that does not depend on how fast the machine is at the moment. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

/* Anything longer is another process's turn. */
enum { LENGTH_NS = 1000000000, SHORTEST_GAP_NS = 400, LONGEST_GAP_NS = 1000000 };

static int64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int64_t others_cpu_ns(void) {
    return now_ns(CLOCK_PROCESS_CPUTIME_ID) - now_ns(CLOCK_THREAD_CPUTIME_ID);
}

int main(void) {
    int64_t lost_ns = 0;
    int64_t others_ns = others_cpu_ns();
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    for (int64_t last_ns = start_ns, next_ns; last_ns - start_ns < LENGTH_NS; last_ns = next_ns) {
        next_ns = now_ns(CLOCK_MONOTONIC);
        if (next_ns - last_ns > SHORTEST_GAP_NS && next_ns - last_ns < LONGEST_GAP_NS)
            lost_ns += next_ns - last_ns;
    }
    printf("%f %f\n", (double)lost_ns / LENGTH_NS, (double)(others_cpu_ns() - others_ns) / LENGTH_NS);
    return 0;
}
