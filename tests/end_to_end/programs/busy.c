/* busy SECONDS: threads that come and go, and use all of the API at once. The last are still at it at the exit. */
#include <pthread.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 6000 };

static const char *stage_of(int round) {
    return round % 2 ? "odd" : "even";
}

static void *use_everything(void *unused) {
    spur_counter items = spur_counter_register("items", "item");
    for (int i = 0; i < ROUNDS; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "event %d", i % 50);
        spur_event event = spur_event_register(name);
        spur_stage_push(spur_stage_register(stage_of(i)));
        spur_event_begin(event);
        spur_flops(1);
        spur_count(items, 2);
        spur_event_end(event);
        spur_stage_pop();
    }
    return unused;
}

int main(int argc, char **argv) {
    spur_event first = spur_event_register("event 0");
    for (time_t end = time(NULL) + strtol(argv[argc - 1], NULL, 10);;) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, use_everything, NULL);
        spur_step();
        spur_event_pause(first);
        spur_pause();
        usleep(1000);
        spur_resume();
        spur_event_resume(first);
        spur_snapshot();
        if (time(NULL) >= end)
            return 0;
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
}
