/* Prints the nanoseconds that spur adds to one call on a file. Its argument says which: write, fprintf or stat. The
 * peer is the C library's own function, which a preloaded library cannot stand in front of. The two take turns in short
 * trials, and the figure is the median of the differences. fprintf has no such peer, and its time is printed whole. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { CALLS = 500, TRIALS = 1001 };

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static int compare(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median(double *values) {
    qsort(values, TRIALS, sizeof *values, compare);
    return values[TRIALS / 2];
}

static double time_calls(const char *name, void *function, FILE *stream) {
    struct stat status;
    bool is_write = strcmp(name, "write") == 0;
    bool is_stat = strcmp(name, "stat") == 0;
    int file = fileno(stream);
    rewind(stream);
    double start_ns = now_ns();
    for (int i = 0; i < CALLS; i++) {
        long result = is_write  ? ((__typeof__(write) *)function)(file, "12345678", 8)
                      : is_stat ? ((__typeof__(stat) *)function)("io_cost.out", &status)
                                : ((__typeof__(fprintf) *)function)(stream, "line %d of some text\n", i);
        if (result < 0)
            exit(1);
    }
    return (now_ns() - start_ns) / CALLS;
}

int main(int count, char **arguments) {
    static double whole_ns[TRIALS];
    static double added_ns[TRIALS];
    FILE *stream = fopen("io_cost.out", "w");
    void *first = count > 1 ? dlsym(RTLD_DEFAULT, arguments[1]) : NULL;
    void *own = first ? dlsym(dlopen(LIBC_SO, RTLD_LAZY), arguments[1]) : NULL;
    if (!stream || !own)
        return 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        whole_ns[trial] = time_calls(arguments[1], first, stream);
        added_ns[trial] = whole_ns[trial] - time_calls(arguments[1], own, stream);
    }
    printf("%f %f\n", median(whole_ns), median(added_ns));
    return 0;
}
