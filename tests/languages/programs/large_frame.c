/* Nearly all time is in work > outer > big > leaf, and the frame of `big` is large and mostly untouched.
 * A thread tends to lose its core in clock_gettime, whose call through a pointer then lies where that of `big` did. */
#include <pthread.h>
#include <time.h>

enum { THREADS = 4, ADDITIONS = 100000, CPU_MS = 1500 };

#ifndef FRAME_BYTES
#define FRAME_BYTES 40000
#endif

static __thread volatile double sum;

__attribute__((noinline)) static void leaf(void) {
    for (int i = 0; i < ADDITIONS; i++)
        sum += i;
}

__attribute__((noinline)) static void big(void) {
    volatile char bytes[FRAME_BYTES];
    bytes[0] = 1;
    leaf();
    bytes[1] = bytes[0];
}

__attribute__((noinline)) static void outer(void) {
    big();
    sum++;
}

static void *work(void *unused) {
    struct timespec used;
    do {
        outer();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < CPU_MS);
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
