/* A program that records where only a heartbeat, or the very end of the process, can save it. A second thread records
 * 30000 events and never ends. With the argument "hang", the main thread then adds to its last record after that has
 * been saved, and blocks. Without, it exits, and records 7 events in a destructor and 9 after all exit handlers. */
#include <pthread.h>
#include <semaphore.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t recorded;

static void record(const char *name, int count) {
    spur_event event = spur_event_register(name);
    for (int i = 0; i < count; i++) {
        spur_event_begin(event);
        spur_event_end(event);
    }
}

static void *linger(void *unused) {
    record("thread", 30000);
    sem_post(&recorded);
    pause();
    return unused;
}

__attribute__((destructor)) static void destroy(void) {
    record("destructor", 7);
}

static void handle_exit(int status, void *unused) {
    (void)status;
    (void)unused;
    record("last", 9);
}

/* This runs before any library's constructor, so the handler runs after the recorder's. */
static void register_first(void) {
    on_exit(handle_exit, NULL);
}
__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = register_first;

int main(int argc, char **argv) {
    (void)argv;
    pthread_t thread;
    record("main", 20000);
    sem_init(&recorded, 0, 0);
    pthread_create(&thread, NULL, linger, NULL);
    sem_wait(&recorded);
    if (argc > 1) {
        spur_event_begin(spur_event_register("stuck"));
        spur_flops(100);
        usleep(1500000);
        spur_flops(11);
        if (fclose(fopen("hanging", "w")) == 0)
            pause();
    }
    return 0;
}
