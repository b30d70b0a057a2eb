/* random_paths SEED CALLS. Reaches MPI_Barrier by random paths, and prints each. Frames of variable size bring
 * different paths to one stack pointer, and one path to many. */
#include <alloca.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST = 5 };

static unsigned seed;
static char path[DEEPEST + 1];
static volatile int sink;

static void a(int depth);
static void b(int depth);
static void c(int depth);
static void d(int depth);

#define GO_ON(letter)                                                                                                  \
    do {                                                                                                               \
        static void (*const next[])(int) = {a, b, c, d};                                                               \
        path[depth] = (letter);                                                                                        \
        if (depth + 1 < DEEPEST && rand_r(&seed) % 4 > 0) {                                                            \
            next[rand_r(&seed) % 4](depth + 1);                                                                        \
        } else {                                                                                                       \
            printf("%.*s\n", depth + 1, path);                                                                         \
            MPI_Barrier(MPI_COMM_SELF);                                                                                \
        }                                                                                                              \
        sink++;                                                                                                        \
    } while (0)

static __attribute__((noipa)) void a(int depth) {
    GO_ON('a');
}

static __attribute__((noipa)) void b(int depth) {
    GO_ON('b');
}

static __attribute__((noipa)) void c(int depth) {
    volatile char *room = alloca(1 + 16 * (size_t)(rand_r(&seed) % 4));
    *room = 0;
    GO_ON('c');
}

/* It aligns its stack anew, and is larger than a sample's copy of one. */
static __attribute__((noipa)) void d(int depth) {
    volatile char room[100000] __attribute__((aligned(256)));
    room[0] = 0;
    GO_ON('d');
    sink += room[0];
}

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    seed = (unsigned)strtol(arguments[1], NULL, 10);
    for (long calls = strtol(arguments[2], NULL, 10); calls > 0; calls--)
        a(0);
    return MPI_Finalize();
}
