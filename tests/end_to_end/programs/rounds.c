/* Works in rounds, each of which is a step. `rounds COUNT CALLS MICROSECONDS` runs through. With `wait` as a fourth
 * argument it makes the file did-N after round N, and goes on when there is a file go-N. */
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_turn(long round) {
    char name[32];
    (void)snprintf(name, sizeof name, "did-%ld", round);
    FILE *file = fopen(name, "w");
    if (!file || fclose(file) != 0)
        exit(1);
    (void)snprintf(name, sizeof name, "go-%ld", round);
    while (access(name, F_OK) != 0)
        usleep(1000);
}

static void solve(long round, long calls, long microseconds) {
    char name[32];
    (void)snprintf(name, sizeof name, "solver_%c", round % 2 ? 'p' : 'U');
    SPUR_SECTION_AS(solver, name);
    for (long call = 0; call < calls; call++) {
        SPUR_SECTION("sweep");
        spur_flops(2);
    }
    if (microseconds > 0)
        usleep((useconds_t)microseconds);
    SPUR_SECTION_END(solver);
    SPUR_SECTION("after");
    SPUR_SECTION_END(solver);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    SPUR_SECTION("run");
    for (long round = 1; round <= strtol(argv[1], NULL, 10); round++) {
        spur_step();
        solve(round, strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
        if (argc > 4) {
            spur_snapshot();
            await_turn(round);
        }
    }
    spur_steps_end();
    puts("done");
    return 0;
}
