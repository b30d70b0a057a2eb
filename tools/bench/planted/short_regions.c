/* Uneven parallel regions, each so short that the recorder folds them. A serial eighth of the work lies between. */
#include <omp.h>

#include "planted.h"

KERNEL void update_rows(double units) {
    WORK(units);
}

KERNEL void check_residual(void) {
    WORK(0.005);
}

int main(int count, char **arguments) {
    (void)arguments;
    for (int step = 0; step < 50000; step++) {
        vary_step(step);
#pragma omp parallel
        update_rows(count > 1 ? 0.0175 : omp_get_thread_num() == 0 ? 0.003 : 0.032);
        check_residual();
    }
}
