/* A parallel region as GCC made it before version 4.9, in a library that Python's wheels might bring. */
#include "stopwatch.h"

void start_region(void (*run)(void *), void *data, unsigned threads) __asm__("GOMP_parallel_start");
void end_region(void) __asm__("GOMP_parallel_end");
void wait_at_barrier(void) __asm__("GOMP_barrier");
int count_threads(unsigned threads);

NOT_INLINED static void count_one(void *count) {
    wait_at_barrier();
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELAXED);
}

int count_threads(unsigned threads) {
    int count = 0;
    start_region(count_one, &count, threads);
    count_one(&count);
    end_region();
    return count;
}
