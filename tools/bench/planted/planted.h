/* What the programs with a planted problem share. With any argument, each runs with that problem mended. */
#pragma once

#define KERNEL __attribute__((noinline)) static

/* A unit takes about a millisecond. It is a macro, so that its time is the caller's own, and its line keeps the
 * compiler from merging two callers. */
#define WORK(units)                                                                                                    \
    do {                                                                                                               \
        double value = 0;                                                                                              \
        for (long left = (long)(600000.0 * (units)); left > 0; left--)                                                 \
            value = value * 0.999999 + 1e-7 * __LINE__;                                                                \
        volatile double kept = value;                                                                                  \
        (void)kept;                                                                                                    \
    } while (0)
