/* One of two loops was never parallelised. */
#include "planted.h"

enum { CELLS = 100 };

KERNEL void compute_flux(void) {
    WORK(0.1);
}

KERNEL void apply_limiter(void) {
    WORK(0.08);
}

int main(int count, char **arguments) {
    (void)arguments;
    for (int step = 0; step < 150; step++) {
        vary_step(step);
#pragma omp parallel for
        for (int cell = 0; cell < CELLS; cell++)
            compute_flux();
        if (count > 1) {
#pragma omp parallel for
            for (int cell = 0; cell < CELLS; cell++)
                apply_limiter();
        } else {
            for (int cell = 0; cell < CELLS; cell++)
                apply_limiter();
        }
    }
}
