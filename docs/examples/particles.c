/* Particles in a potential, without any annotation. It has two faults: the first rank has three times the particles of
 * the others, and a log is flushed after each line. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTICLES = 200000, TRACERS = 2000, STEPS = 200 };

struct particle {
    double position, velocity;
};

/* Gives the kinetic energy. */
__attribute__((noinline)) static double push_particles(struct particle *all, int count) {
    double energy = 0;
    for (struct particle *own = all; own < all + count; own++) {
        own->velocity -= 0.01 * sin(own->position) * exp(-0.1 * fabs(own->position));
        own->position += 0.01 * own->velocity;
        energy += own->velocity * own->velocity / 2;
    }
    return energy;
}

__attribute__((noinline)) static void log_tracers(FILE *log, const struct particle *all) {
    for (int i = 0; i < TRACERS; i++)
        if (fputs(all[i].velocity < 0 ? "left\n" : "right\n", log) < 0 || fflush(log) != 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int count = rank == 0 ? 3 * PARTICLES : PARTICLES;
    struct particle *all = calloc(count, sizeof *all);
    char name[32];
    (void)snprintf(name, sizeof name, "tracers_%d.log", rank);
    FILE *log = fopen(name, "w");
    if (!all || !log) {
        free(all);
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < count; i++)
        all[i].position = i % 600 / 100.0 - 3;
    for (int step = 0; step < STEPS; step++) {
        double energy = push_particles(all, count);
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        log_tracers(log, all);
    }
    free(all);
    return fclose(log) != 0 || remove(name) != 0 ? MPI_Abort(MPI_COMM_WORLD, 1) : MPI_Finalize();
}
