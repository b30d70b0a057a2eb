/* An OpenMP program with three faults: a triangular loop that is shared out in equal blocks, a long critical section,
 * and serial code between the regions. */
#include <math.h>
#include <stdio.h>

enum { POINTS = 4000, STEPS = 60 };

static double position[POINTS], force[POINTS], energy;

__attribute__((noinline)) static double pull_on(int point) {
    double sum = 0;
    for (int other = 0; other < point; other++)
        sum += 1 / sqrt(1 + fabs(position[point] - position[other]));
    return sum;
}

__attribute__((noinline)) static void add_energy(void) {
    for (int pass = 0; pass < 40; pass++)
        for (int point = 0; point < POINTS; point++)
            energy += log(2 + force[point] + pass);
}

__attribute__((noinline)) static void move_points(void) {
    for (int pass = 0; pass < 100; pass++)
        for (int point = 0; point < POINTS; point++)
            position[point] += sin(force[point] + pass);
}

int main(void) {
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel
        {
#pragma omp for
            for (int point = 0; point < POINTS; point++)
                force[point] = pull_on(point);
#pragma omp critical
            add_energy();
        }
        move_points();
    }
    printf("energy %g\n", energy);
}
