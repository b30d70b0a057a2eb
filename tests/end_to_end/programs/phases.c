/* phases stages|threads: rounds that compute, sleep and make many events, in the stages First, Middle and Last; or many
 * short threads, one after the other. */
#include <pthread.h>
#include <spur/spur.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS_PER_STAGE = 60, TICKS = 6000, BURNS = 4000000, NAP_US = 10000, THREADS = 300, JOB_US = 100 };

__attribute__((noinline)) static void burn(void) {
    SPUR_SECTION("cpu");
    for (volatile int i = 0; i < BURNS; i++) {
    }
}

static void nap(unsigned microseconds) {
    SPUR_SECTION("nap");
    usleep(microseconds);
}

static void run_stage(const char *name) {
    spur_stage_push(spur_stage_register(name));
    for (int round = 0; round < ROUNDS_PER_STAGE; round++) {
        burn();
        nap(NAP_US);
        for (int i = 0; i < TICKS; i++) {
            SPUR_SECTION("tick");
        }
    }
    spur_stage_pop();
}

static void *do_job(void *unused) {
    nap(JOB_US);
    return unused;
}

static int run_threads(void) {
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, do_job, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv) {
    nap(JOB_US);
    if (argc > 1 && strcmp(argv[1], "threads") == 0)
        return run_threads();
    run_stage("First");
    run_stage("Middle");
    run_stage("Last");
    return 0;
}
