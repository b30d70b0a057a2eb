/* A critical section holds work that needs no lock. */
#include "planted.h"

KERNEL void trace_ray(void) {
    WORK(0.5);
}

KERNEL void tally(void) {
    WORK(2);
}

int main(int count, char **arguments) {
    (void)arguments;
#pragma omp parallel for
    for (int ray = 0; ray < 900; ray++) {
        trace_ray();
        if (count > 1) {
            tally();
            continue;
        }
#pragma omp critical
        tally();
    }
}
