/* shares THREADS SECONDS [stages|switched|sigprof]
 *
 * Each thread spends 60, 30 and 10% of so many seconds of CPU time in three functions:
 *     work -> first_caller -> sixty, and work -> second_caller -> thirty and ten.
 * A round has no fixed length, so no sampler can fall into step with it. */
#include <pthread.h>
#include <signal.h>
#include <spur/spur.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#define APART __attribute__((noinline))

enum { MOST_THREADS = 16 };

static double seconds;
static const char *mode = "";
static volatile sig_atomic_t own_ticks;
static __thread volatile uint64_t sink;

static inline __attribute__((always_inline)) void spin(uint64_t steps) {
    uint64_t value = sink;
    for (uint64_t i = 0; i < steps; i++)
        value = (value ^ value >> 7) * 0x9E3779B97F4A7C15U + 1;
    sink = value;
}

APART static void sixty(uint64_t unit) {
    spin(6 * unit);
}

APART static void thirty(uint64_t unit) {
    spin(3 * unit);
}

APART static void ten(uint64_t unit) {
    spin(unit);
}

APART static void first_caller(uint64_t unit) {
    sixty(unit);
    sink++;
}

APART static void second_caller(uint64_t unit) {
    bool marks = strcmp(mode, "stages") == 0;
    bool switches = strcmp(mode, "switched") == 0;
    if (marks)
        spur_stage_push(spur_stage_register("second"));
    if (switches)
        spur_sampling_start();
    thirty(unit);
    if (marks)
        spur_event_begin(spur_event_register("last"));
    ten(unit);
    if (marks) {
        spur_event_end(spur_event_register("last"));
        spur_stage_pop();
    }
    if (switches)
        spur_sampling_stop();
}

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It seldom asks the time, since the kernel would switch threads there, and so bring the rounds into step with its
 * tick. */
APART static void *work(void *unused) {
    for (unsigned round = 0; round % 12 != 0 || cpu_seconds() < seconds; round++) {
        uint64_t unit = 30000 + sink % 100000;
        first_caller(unit);
        second_caller(unit);
    }
    return unused;
}

static void count_tick(int signal) {
    (void)signal;
    own_ticks++;
}

int main(int count, char **arguments) {
    long thread_count = count > 2 ? strtol(arguments[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS)
        return 2;
    seconds = strtod(arguments[2], NULL);
    mode = count > 3 ? arguments[3] : "";
    if (strcmp(mode, "sigprof") == 0) {
        sigaction(SIGPROF, &(struct sigaction){.sa_handler = count_tick, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    }
    pthread_t threads[MOST_THREADS];
    for (long i = 1; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (long i = 1; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", (int)own_ticks);
    return 0;
}
