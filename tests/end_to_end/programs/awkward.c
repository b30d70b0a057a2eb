/* awkward MODE: what a program may do that a sampler finds hard.
 *
 *   short    75% of the CPU time is in `brief`, on threads of 3 ms
 *   kernel   half of it is in the kernel, in long calls, and half in `steady`
 *   exec     half of it is in `brief`, after an exec that failed
 *   close    closes all descriptors, opens its own file in their places, and fails if anybody reads from that
 *   crowd    fails if it cannot open a file while it has 100 threads */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CROWD = 100, LAST_DESCRIPTOR = 40, BLOCK_BYTES = 64 << 20 };

static pthread_barrier_t barrier;
static volatile unsigned long sink;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (unsigned long i = 0; i < 100000; i++)
            sink = i;
}

__attribute__((noinline)) static void steady(double seconds) {
    spin(seconds);
    sink = 1;
}

__attribute__((noinline)) static void brief(double seconds) {
    spin(seconds);
    sink = 2;
}

static void *live_briefly(void *unused) {
    brief(0.003);
    return unused;
}

static void *wait_twice(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static int start_short_threads(void) {
    for (int i = 0; i < 500; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, live_briefly, NULL);
        pthread_join(thread, NULL);
    }
    steady(0.5);
    return 0;
}

static int use_kernel(void) {
    static char block[BLOCK_BYTES];
    int descriptor = open("/dev/urandom", O_RDONLY);
    while (cpu_seconds() < 1.5) {
        double start = cpu_seconds();
        if (read(descriptor, block, sizeof block) < 0)
            return 1;
        steady(cpu_seconds() - start);
    }
    return 0;
}

static int fail_to_exec(void) {
    steady(0.3);
    execl("/no/such/program", "none", (char *)NULL);
    brief(0.3);
    return 0;
}

static int take_descriptors(void) {
    off_t moved = 0;
    for (int descriptor = 3; descriptor <= LAST_DESCRIPTOR; descriptor++)
        close(descriptor);
    while (open("/proc/self/exe", O_RDONLY) < LAST_DESCRIPTOR) {
    }
    steady(0.2);
    for (int descriptor = 3; descriptor <= LAST_DESCRIPTOR; descriptor++)
        moved += lseek(descriptor, 0, SEEK_CUR) > 0;
    return moved != 0;
}

static int open_in_a_crowd(void) {
    pthread_t threads[CROWD];
    pthread_barrier_init(&barrier, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        pthread_create(&threads[i], NULL, wait_twice, NULL);
    pthread_barrier_wait(&barrier);
    int descriptor = open("/dev/null", O_RDONLY);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
    return descriptor < 0;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(void);
    } modes[] = {{"short", start_short_threads},
                 {"kernel", use_kernel},
                 {"exec", fail_to_exec},
                 {"close", take_descriptors},
                 {"crowd", open_in_a_crowd}};
    for (size_t i = 0; count == 2 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(arguments[1], modes[i].name) == 0)
            return modes[i].run();
    return 2;
}
