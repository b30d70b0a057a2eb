/* OpenMP in ways that a recorder must bear. The argument chooses one. Each checks its own result. */
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stopwatch.h"

NOT_INLINED static int count_members(void) {
    int count = 0;
#pragma omp parallel num_threads(2)
    __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    return count;
}

static void *fork_teams(void *unused) {
    for (int i = 0; i < 10; i++)
        CHECK(count_members() == 2);
    return unused;
}

/* Each of the program's threads has workers of its own, and ends before the next pair begins. */
static void masters(void) {
    for (int round = 0; round < 3; round++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            CHECK(pthread_create(&threads[i], NULL, fork_teams, NULL) == 0);
        for (int i = 0; i < 2; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
}

/* It needs OMP_CANCELLATION=true. */
static void cancelled(void) {
    for (int round = 0; round < 5; round++) {
#pragma omp parallel num_threads(3)
        {
            if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
            }
#pragma omp barrier
            abort();
        }
    }
    fork_teams(NULL);
}

static void exit_inside(void) {
    fork_teams(NULL);
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            work_ms(20);
            _exit(0);
        }
#pragma omp barrier
    }
}

static void fork_inside(void) {
    fork_teams(NULL);
#pragma omp parallel num_threads(2)
    {
        int status = 1;
        pid_t child = omp_get_thread_num() == 1 ? fork() : -1;
        if (child == 0)
            _exit(0);
        CHECK(child < 0 || (waitpid(child, &status, 0) == child && status == 0));
    }
}

static void league(void) {
    int count = 0;
#pragma omp teams num_teams(2) reduction(+ : count)
    {
#pragma omp parallel num_threads(1) reduction(+ : count)
        count++;
    }
    CHECK(count > 0);
    fork_teams(NULL);
}

static int descend(int depth) {
    int below = 0;
    if (depth > 0) {
#pragma omp task shared(below) if (0)
        below = descend(depth - 1);
    }
    return below + 1;
}

static void deep(void) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        CHECK(descend(2500) == 2501);
    fork_teams(NULL);
}

int main(int count, char **arguments) {
    static const struct mode modes[] = {{"masters", masters},
                                        {"cancelled", cancelled},
                                        {"exit_inside", exit_inside},
                                        {"fork_inside", fork_inside},
                                        {"league", league},
                                        {"deep", deep},
                                        {0}};
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
