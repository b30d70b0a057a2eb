/* Programs without MPI, each of which uses the API in one way: serial NAME [ARGUMENT] */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <spur/spur.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *argument;
static char **arguments; /* that one, and those after it */

static void repeat(const char *name, long count) {
    spur_event event = spur_event_register(name);
    for (long i = 0; i < count; i++) {
        spur_event_begin(event);
        spur_flops(2);
        spur_event_end(event);
    }
}

static void events(void) {
    errno = EDOM;
    repeat("work", strtol(argument, NULL, 10));
    puts(errno == EDOM ? "done" : "errno changed");
}

static void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    repeat("work", 20000);
    return NULL;
}

static void threads(void) {
    char names[][8] = {"first", "second", "third"};
    pthread_t workers[3];
    spur_stage_push(spur_stage_register("Parallel"));
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, worker, names[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
    spur_stage_pop();
}

static void main_thread_exits(void) {
    static char name[] = "last";
    pthread_t thread;
    repeat("main", 1);
    pthread_create(&thread, NULL, worker, name);
    pthread_exit(NULL);
}

/* Keeps the number of finished events in a file, which outlives a kill. */
static void count_for_ever(void) {
    int file = open("count", O_RDWR | O_CREAT, 0644);
    if (ftruncate(file, sizeof(uint64_t)) != 0)
        abort();
    volatile uint64_t *count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (spur_event event = spur_event_register("work");; ++*count) {
        spur_event_begin(event);
        spur_event_end(event);
    }
}

static void hang(void) {
    SPUR_SECTION("stuck");
    fclose(fopen("hanging", "w"));
    pause();
}

static void misuse(void) {
    spur_event a = spur_event_register("a");
    spur_event b = spur_event_register("b");
    spur_event_end(b);
    spur_stage_pop();
    spur_event_begin(spur_event_register(NULL));
    spur_event_begin(a + (1U << 24));
    spur_event_end(spur_stage_register("a stage"));
    spur_event_begin(a);
    spur_flops(-1);
    spur_flops(NAN);
    spur_flops(5);
    spur_event_begin(b);
    spur_event_end(a);
    spur_flops(3);
    spur_event_end(b);
    spur_event_begin(spur_event_register("never ended"));
}

/* A begin and an end that do not belong together, in a loop. */
static void leak(void) {
    for (long i = 0; i < 1000000; i++) {
        spur_event_begin(spur_event_register("begun"));
        spur_event_end(spur_event_register("ended"));
    }
}

static int section(const char *name) {
    SPUR_SECTION(name);
    for (int i = 0; i < 5; i++) {
        SPUR_SECTION("inner");
        if (i == 1)
            continue;
        if (i == 2)
            return i;
    }
    return 0;
}

static void sections(void) {
    char copy[] = "one";
    section("one");
    for (char **name = arguments; *name; name++)
        section(*name);
    section(copy);
    puts(spur_event_register("one") == spur_event_register(copy) ? "same" : "different");
}

static void forks(void) {
    repeat("parent", 100);
    if (fork() == 0) {
        repeat("child", 30000);
        exit(0);
    }
    wait(NULL);
    repeat("parent", 100);
}

/* A new thread's first event asks for a ring. The argument gives it so many microseconds for that. */
static void *work_once(void *unused) {
    repeat("work", 1);
    return unused;
}

/* Puts a file of its own on every descriptor, as a daemon might, and prints that file's size at the end. */
static void takes_descriptors(void) {
    repeat("work", 1);
    int file = open("own", O_RDWR | O_CREAT, 0644);
    pthread_t thread;
    pthread_create(&thread, NULL, work_once, NULL);
    usleep((useconds_t)strtol(argument, NULL, 10));
    for (int descriptor = file + 1; descriptor < 256; descriptor++)
        dup2(file, descriptor);
    if (dup2(-1, 200) != -1 || errno != EBADF || chdir("/") != 0)
        abort();
    pthread_join(thread, NULL);
    repeat("work", 99998);
    printf("%ld\n", (long)lseek(file, 0, SEEK_END));
}

static void *brief_worker(void *unused) {
    repeat("work", 3);
    return unused;
}

static long count_lines(const char *path) {
    FILE *file = fopen(path, "r");
    long count = 0;
    for (int byte; (byte = fgetc(file)) != EOF;)
        count += byte == '\n';
    fclose(file);
    return count;
}

/* Prints by how much the mappings, the heap and the descriptors grew over the last 9,900 of 10,000 threads. */
static void many_threads(void) {
    long before[3] = {0};
    for (int i = 0; i <= 10000; i++) {
        if (i == 100 || i == 10000) {
            long open_count = 0;
            for (int descriptor = 0; descriptor < 1024; descriptor++)
                open_count += fcntl(descriptor, F_GETFL) >= 0;
            long now[] = {count_lines("/proc/self/maps"), (long)mallinfo2().uordblks, open_count};
            if (i == 10000) {
                printf("%ld %ld %ld\n", now[0] - before[0], now[1] - before[1], now[2] - before[2]);
                return;
            }
            memcpy(before, now, sizeof now);
        }
        pthread_t thread;
        pthread_create(&thread, NULL, brief_worker, NULL);
        pthread_join(thread, NULL);
    }
}

static void openmp(void) {
#pragma omp parallel num_threads(3)
    repeat("work", 10);
}

static void early_and_late(const char *name) {
    if (getenv("EARLY_AND_LATE"))
        repeat(name, 2);
}

__attribute__((constructor)) static void construct(void) {
    early_and_late("constructor");
}

__attribute__((destructor)) static void destruct(void) {
    early_and_late("destructor");
}

static void at_exit(void) {
    early_and_late("handler");
}

/* Ends in each way that runs no exit handler. */
static void endings(void) {
    char *command = NULL;
    repeat("first", 1);
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            repeat("forked", 2);
            (child ? quick_exit : _exit)(0);
        }
        wait(NULL);
    }
    if (asprintf(&command, "cd / && %s events 4", argument) < 0 || system(command) != 0)
        abort();
    execl("/no/such/program", "none", (char *)NULL);
    repeat(errno == ENOENT ? "first" : "wrong errno", 1);
    execle(argument, "serial", "events", "8", (char *)NULL, environ);
}

static void count_signal(int number) {
    (void)number;
    if (write(STDOUT_FILENO, "signal\n", strlen("signal\n")) < 0)
        abort();
}

static void signals(void) {
    signal(SIGTERM, count_signal);
    fclose(fopen("ready", "w"));
    while (access("stop", F_OK) != 0)
        usleep(10000);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } programs[] = {{"events", events},
                    {"many_threads", many_threads},
                    {"openmp", openmp},
                    {"endings", endings},
                    {"signals", signals},
                    {"threads", threads},
                    {"main_thread_exits", main_thread_exits},
                    {"count", count_for_ever},
                    {"hang", hang},
                    {"misuse", misuse},
                    {"leak", leak},
                    {"sections", sections},
                    {"forks", forks},
                    {"takes_descriptors", takes_descriptors}};
    atexit(at_exit);
    argument = argc > 2 ? argv[2] : "";
    arguments = argv + (argc > 2 ? 2 : argc);
    for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof programs[0]; i++) {
        if (strcmp(argv[1], programs[i].name) == 0) {
            programs[i].run();
            return 0;
        }
    }
    return 64;
}
