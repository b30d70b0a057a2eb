/* What the programs with a planted problem share. With any argument, each runs with that problem mended. */
#pragma once

#define KERNEL __attribute__((noinline)) static

static double step_scale = 1;

/* As in a real program, steps differ by up to a tenth from the mean, alike on all ranks. Equal ones can fall into step
 * with the samples. */
static inline void vary_step(int step) {
    unsigned mixed = (unsigned)step * 2654435761U;
    step_scale = 0.9 + 0.2 * ((mixed ^ mixed >> 15) * 2246822519U >> 22) / 1023;
}

/* A unit takes about a millisecond. It is a macro, so that its time is the caller's own, and its line keeps the
 * compiler from merging two callers. */
#define WORK(units)                                                                                                    \
    do {                                                                                                               \
        double value = 0;                                                                                              \
        for (long left = (long)(600000.0 * step_scale * (units)); left > 0; left--)                                    \
            value = value * 0.999999 + 1e-7 * __LINE__;                                                                \
        volatile double kept = value;                                                                                  \
        (void)kept;                                                                                                    \
    } while (0)
