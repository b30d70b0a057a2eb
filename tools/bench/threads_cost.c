/* Prints the nanoseconds that one operation of threads takes, in the quickest of many short trials. Its argument says
 * which: a free mutex's lock and unlock, or an empty parallel region, barrier or task on two threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { OPERATIONS = 2000, TRIALS = 200 };

static volatile int sink;

static void mutex(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < OPERATIONS; i++) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
}

static void region(void) {
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp parallel num_threads(2)
        (void)sink;
    }
}

static void barrier(void) {
#pragma omp parallel num_threads(2)
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp barrier
    }
}

static void task(void) {
#pragma omp parallel num_threads(2)
    for (int i = 0; i < OPERATIONS; i++) {
#pragma omp task if (0)
        (void)sink;
    }
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } operations[] = {{"mutex", mutex}, {"region", region}, {"barrier", barrier}, {"task", task}};
    /* glibc's locks are quicker until a process has had a second thread. */
    task();
    for (size_t i = 0; count > 1 && i < sizeof operations / sizeof *operations; i++) {
        if (strcmp(arguments[1], operations[i].name) != 0)
            continue;
        double least_ns = 1e18;
        for (long trial = count > 2 ? strtol(arguments[2], NULL, 10) : TRIALS; trial > 0; trial--) {
            double start_ns = now_ns();
            operations[i].run();
            double ns = now_ns() - start_ns;
            least_ns = ns < least_ns ? ns : least_ns;
        }
        printf("= %f\n", least_ns / OPERATIONS);
        return 0;
    }
    return 2;
}
