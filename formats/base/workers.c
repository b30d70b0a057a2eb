/* Threads that take the next task until none is left. */
#include "formats/base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>

#include "formats/base/loose_file.h"
#include "formats/base/must.h"
#include "formats/base/progress.h"

enum { DESCRIPTORS_PER_THREAD = 8 };

struct crew {
    const struct work *work;
    pthread_mutex_t lock;
    pthread_cond_t collected;
    size_t next_task, next_to_collect, failed_task;
    struct error *error;
    struct attempt *attempt;
};

/* One call of a task's `run` or `collect`. */
struct call {
    const struct crew *crew;
    task_function *function;
    size_t task;
    struct error *error;
    bool good;
};

unsigned available_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static void make_call(void *argument) {
    struct call *call = argument;
    attempt_check(call->crew->attempt);
    call->good = call->function(call->crew->work->shared, call->task, call->error);
}

/* Only the tasks are part of the attempt. A worker itself never gives up, so that none is waited for in vain. */
static bool call_task(const struct crew *crew, task_function *function, size_t task, struct error *error) {
    struct call call = {crew, function, task, error, false};
    return attempt_run(crew->attempt, make_call, &call) ? call.good : FAIL(error, "a task gave up");
}

static void serve(void *argument) {
    struct crew *crew = argument;
    const struct work *work = crew->work;
    struct error error;
    pthread_mutex_lock(&crew->lock);
    while (crew->failed_task == SIZE_MAX && crew->next_task < work->task_count) {
        size_t task = crew->next_task++;
        pthread_mutex_unlock(&crew->lock);
        bool good = call_task(crew, work->run, task, &error);
        progress_add(1, 0);
        pthread_mutex_lock(&crew->lock);
        if (work->collect) {
            while (crew->next_to_collect != task)
                pthread_cond_wait(&crew->collected, &crew->lock);
            good = good && call_task(crew, work->collect, task, &error);
            crew->next_to_collect++;
            pthread_cond_broadcast(&crew->collected);
        }
        if (!good && task < crew->failed_task) {
            crew->failed_task = task;
            *crew->error = error;
        }
    }
    pthread_mutex_unlock(&crew->lock);
}

static void *start_worker(void *crew) {
    serve(crew);
    return NULL;
}

bool workers_run(const struct work *work, unsigned jobs, struct error *error) {
    struct crew crew = {work,  PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0, SIZE_MAX,
                        error, current_attempt()};
    size_t wanted = jobs < work->task_count ? jobs : work->task_count;
    /* A task has a few files open, and loose files take a quarter of the descriptors. */
    uint64_t affordable = descriptor_limit() / DESCRIPTORS_PER_THREAD;
    wanted = wanted < affordable ? wanted : affordable;
    pthread_t *threads = must_allocate(wanted, sizeof *threads);
    size_t started = 0;
    progress_begin(work->doing, work->task_count);
    /* The caller is a worker too, so a thread that cannot be started only costs time. */
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, start_worker, &crew) == 0)
        started++;
    attempt_run(NULL, serve, &crew);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    progress_end();
    free(threads);
    attempt_check(crew.attempt);
    return crew.failed_task == SIZE_MAX;
}
