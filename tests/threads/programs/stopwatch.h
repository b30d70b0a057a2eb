/* The test programs time their own waits, and print what an analysis should find. They sleep in place of work, so that
 * they need no core. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOT_INLINED __attribute__((noinline))

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            (void)fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                                      \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

static inline double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void work_ms(long ms) {
    struct timespec rest = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&rest, &rest) != 0 && errno == EINTR) {
    }
}

static inline double positive(double value) {
    return value > 0 ? value : 0;
}

static inline double barrier_wait_s(const double *arrivals, int count) {
    double last = 0;
    double sum = 0;
    for (int i = 0; i < count; i++) {
        last = arrivals[i] > last ? arrivals[i] : last;
        sum += arrivals[i];
    }
    return count * last - sum;
}

static inline void expect(const char *key, double value) {
    printf("{\"%s\": %.9f}\n", key, value);
}

struct mode {
    const char *name;
    void (*run)(void);
};

static inline int run_mode(const struct mode *modes, const char *name) {
    while (modes->name && (!name || strcmp(modes->name, name) != 0))
        modes++;
    CHECK(modes->name);
    modes->run();
    return 0;
}
