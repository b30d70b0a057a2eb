/* growing WAY: work whose records cost more the longer it runs. Each way has ROUNDS events "round".
 *   paths            spends its time on ever new call paths
 *   frames           goes over to records that do not compress
 *   threads          has those on other threads, which fill their first rings late
 *   sampled_threads  has other threads that only compute, and only at the end */
#include <pthread.h>
#include <spur/spur.h>
#include <stdint.h>
#include <string.h>

enum { ROUNDS = 1000000, DEPTH = 14, SPINS = 2000, THREADS = 3, NOISE = 10000, COUNTERS = 8 };

static pthread_barrier_t barrier;
static spur_counter counters[COUNTERS];

static uint64_t draw(void) {
    static _Thread_local uint64_t state;
    return state = state * 6364136223846793005U + 1442695040888963407U;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(uint64_t bits, int depth) {
    for (volatile int i = 0; depth == 0 && i < SPINS; i++) {
    }
    if (depth > 0 && bits % 2) {
        descend(bits / 2, depth - 1);
        __asm__ volatile("nop");
    } else if (depth > 0) {
        descend(bits / 2, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

static void count_noise(int count) {
    for (int i = 0; i < count; i++) {
        SPUR_SECTION("noise");
        for (int k = 0; k < COUNTERS; k++)
            spur_count(counters[k], (double)(draw() >> 11) / 3);
    }
}

static void *be_noisy(void *unused) {
    count_noise(1);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    count_noise(NOISE);
    return unused;
}

static void *compute(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ROUNDS / 10; i++)
        descend(0, 0);
    return unused;
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    pthread_t threads[THREADS];
    int thread_count = strstr(way, "threads") ? THREADS : 0;
    for (int k = 0; k < COUNTERS; k++)
        counters[k] = spur_counter_register((const char[]){(char)('a' + k), '\0'}, "");
    pthread_barrier_init(&barrier, NULL, thread_count + 1);
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, strcmp(way, "threads") == 0 ? be_noisy : compute, NULL);
    pthread_barrier_wait(&barrier);
    for (int round = 0; round < ROUNDS; round++) {
        SPUR_SECTION("round");
        if (strcmp(way, "paths") == 0)
            descend(draw() >> 32, DEPTH);
        else if (strcmp(way, "frames") == 0 && round >= ROUNDS / 2 && round % 20000 == 0)
            count_noise(NOISE);
    }
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
