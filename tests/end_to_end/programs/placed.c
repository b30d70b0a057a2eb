/* Work of a known kind on known CPUs. Each thread that matters prints what its own clocks say, as a line of JSON.
 *
 *   placed team SECONDS       MPI; each thread of an OpenMP team uses so much CPU time, in rounds
 *   placed pipe SECONDS       MPI; rank 0 reads from a pipe that is fed so late, and the others wait for it in MPI
 *   placed freed SECONDS      MPI; works on the last CPU before MPI_Init, and then may use all
 *   placed pin SECONDS        as `team` without MPI, but the threads bind themselves to the last CPU once they run
 *   placed short COUNT        so many threads, one after the other, each with 0.1 ms of work
 *   placed helpers SECONDS    one thread works beside eight that sleep
 *   placed memory MIB         touches so much, and gives it back
 *   placed forever SECONDS    two threads use so much CPU time, print, and sleep for good */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <spur/spur.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double amount;

static double clock_s(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void work(double seconds) {
    for (double end_s = clock_s(CLOCK_THREAD_CPUTIME_ID) + seconds; clock_s(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        for (volatile int i = 0; i < 5000; i++) {
        }
}

static void report(double own_s) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"id\": %ld, \"ran_s\": %.6f, \"own_s\": %.6f, \"peak_kib\": %ld}\n", syscall(SYS_gettid),
           clock_s(CLOCK_THREAD_CPUTIME_ID), own_s, usage.ru_maxrss);
    (void)fflush(stdout);
}

static void bind_to_last_cpu(void) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; CPU_COUNT(&cpus) > 1; cpu++)
        CPU_CLR(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void work_while_bound(void) {
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    bind_to_last_cpu();
    work(amount);
    sched_setaffinity(0, sizeof all, &all);
}

/* Its own figure is the time for which it was in the region and not on a core. */
static void run_team(int pins) {
    enum { ROUNDS = 5 };
#pragma omp parallel
    {
        double off_s = 0;
        if (pins)
            bind_to_last_cpu();
        for (int round = 0; round < ROUNDS; round++) {
            off_s -= clock_s(CLOCK_MONOTONIC) - clock_s(CLOCK_THREAD_CPUTIME_ID);
            work(amount / ROUNDS);
            off_s += clock_s(CLOCK_MONOTONIC) - clock_s(CLOCK_THREAD_CPUTIME_ID);
#pragma omp barrier
        }
        report(off_s);
    }
}

static void *feed(void *descriptor) {
    usleep((useconds_t)(amount * 1e6));
    return write(*(const int *)descriptor, "", 1) == 1 ? NULL : descriptor;
}

/* Its own figure is its CPU time in the barrier. */
static void wait_for_pipe(void) {
    int rank = 0;
    int ends[2];
    char byte = 0;
    pthread_t feeder;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && (pipe(ends) != 0 || pthread_create(&feeder, NULL, feed, &ends[1]) != 0 ||
                      read(ends[0], &byte, 1) != 1 || pthread_join(feeder, NULL) != 0))
        abort();
    double before_s = clock_s(CLOCK_THREAD_CPUTIME_ID);
    MPI_Barrier(MPI_COMM_WORLD);
    report(clock_s(CLOCK_THREAD_CPUTIME_ID) - before_s);
}

static void *work_briefly(void *sum_s) {
    work(1e-4);
    *(double *)sum_s += clock_s(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

/* Its own figure is the CPU time of all the others. */
static void start_short_threads(void) {
    double sum_s = 0;
    for (int i = 0; i < (int)amount; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work_briefly, &sum_s) != 0 || pthread_join(thread, NULL) != 0)
            abort();
    }
    report(sum_s);
}

static void *doze(void *unused) {
    while (usleep(50000) == 0) {
    }
    return unused;
}

static void *work_and_stay(void *unused) {
    spur_event_begin(spur_event_register("work"));
    work(amount);
    report(0);
    pause();
    return unused;
}

static void run_alone(const char *mode) {
    pthread_t thread;
    spur_event_begin(spur_event_register("all"));
    if (strcmp(mode, "pin") == 0) {
        run_team(1);
    } else if (strcmp(mode, "short") == 0) {
        start_short_threads();
    } else if (strcmp(mode, "helpers") == 0) {
        for (int i = 0; i < 8; i++)
            pthread_create(&thread, NULL, doze, NULL);
        work(amount);
    } else if (strcmp(mode, "memory") == 0) {
        size_t bytes = (size_t)amount << 20;
        munmap(memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, bytes), bytes);
        report(0);
    } else {
        pthread_create(&thread, NULL, work_and_stay, NULL);
        work_and_stay(NULL);
    }
    spur_event_end(spur_event_register("all"));
}

int main(int count, char **arguments) {
    if (count != 3)
        return 2;
    amount = strtod(arguments[2], NULL);
    bool is_team = strcmp(arguments[1], "team") == 0;
    bool is_pipe = strcmp(arguments[1], "pipe") == 0;
    if (strcmp(arguments[1], "freed") == 0) {
        work_while_bound();
    } else if (!is_team && !is_pipe) {
        run_alone(arguments[1]);
        return 0;
    }
    int provided = 0;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    if (is_team)
        run_team(0);
    else if (is_pipe)
        wait_for_pipe();
    return MPI_Finalize();
}
