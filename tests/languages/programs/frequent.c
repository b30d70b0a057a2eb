/* Calls short functions very often, in the way that its first argument names, and prints a result. */
#include <pthread.h>
#include <signal.h>
#include <spur/spur.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static _Thread_local volatile long sink;
static long count;

static void tiny(void) {
    sink++;
}

static void first(void) {
    for (long i = 0; i < count; i++)
        tiny();
}

static void second(void) {
    for (long i = 0; i < 2 * count; i++) {
        tiny();
        spur_flops(1);
    }
}

static void slow(void) {
    usleep(10);
}

static long fibonacci(long n) { /* NOLINT(misc-no-recursion) */
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static long depth_of(long n) { /* NOLINT(misc-no-recursion) */
    return n == 0 ? 0 : 1 + depth_of(n - 1);
}

static void leave_thread(void) {
    pthread_exit(NULL);
}

static void *worker(void *unused) {
    first();
    leave_thread();
    return unused;
}

static void threads(void) {
    pthread_t workers[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, worker, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
}

static void forks(void) {
    first();
    if (fork() == 0) {
        first();
        return;
    }
    wait(NULL);
}

static void on_alarm(int number) {
    (void)number;
    fibonacci(3);
}

static void interrupted(void) {
    (void)signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    first();
}

int main(int argc, char **argv) {
    const char *way = argc > 2 ? argv[1] : "";
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(way, "callers") == 0) {
        first();
        second();
        for (int i = 0; i < 12000; i++)
            slow();
    } else if (strcmp(way, "fibonacci") == 0) {
        printf("%ld\n", fibonacci(count) + fibonacci(count));
    } else if (strcmp(way, "deep") == 0) {
        printf("%ld\n", depth_of(count));
    } else if (strcmp(way, "threads") == 0) {
        threads();
    } else if (strcmp(way, "forks") == 0) {
        forks();
    } else if (strcmp(way, "interrupted") == 0) {
        interrupted();
    } else if (strcmp(way, "killed") == 0) {
        first();
        usleep(1500000);
        first();
        usleep(1500000);
        (void)raise(SIGKILL);
    } else if (strcmp(way, "mixed") == 0) {
        SPUR_SECTION("own event");
        first();
        slow();
        printf("%ld\n", fibonacci(5));
    }
    return 0;
}
