/* The code is fine, but both of its threads are bound to one core. Only its environment is mended. */
#include "planted.h"

KERNEL void smooth(void) {
    WORK(10);
}

int main(void) {
    for (int step = 0; step < 10; step++) {
#pragma omp parallel for
        for (int block = 0; block < 20; block++)
            smooth();
    }
}
