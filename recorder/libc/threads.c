/* Stands in front of the calls that start threads, and tells the core, the sampler and the source for POSIX threads of
 * each. */
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "recorder/heap/heap.h"
#include "recorder/loading/library.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/pthreads/lives.h"
#include "recorder/sources/samples/sampler.h"

void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static bool has_started, is_sampled, is_recorded, is_behind_sanitizer;

/* Another library's constructor may start threads before this one's runs, but only from the first thread. */
__attribute__((constructor)) static void start(void) {
    if (has_started)
        return;
    int saved_errno = errno;
    has_started = true;
    is_behind_sanitizer =
        thread_sanitizer && object_of((void *)thread_sanitizer) != object_of((void *)ORIGINAL(pthread_create));
    is_sampled = sampler_start_once();
    is_recorded = lives_start();
    errno = saved_errno;
}

struct launch {
    void *(*run)(void *argument);
    int (*run_c11)(void *argument);
    void *argument;
    struct birth birth;
    uint64_t created_ns;
    bool is_of_runtime;
};

/* NULL for a thread that is neither sampled nor recorded. spur starts its own in a visit. */
static struct launch *prepare(struct launch launch, uintptr_t return_address) {
    struct launch *copy = (is_sampled || is_recorded) && !spur_internal_host()->sampling->is_visiting()
                              ? heap_allocate(sizeof *copy)
                              : NULL;
    if (copy && is_recorded)
        launch.birth =
            lives_begin_creation(launch.run ? (uintptr_t)launch.run : (uintptr_t)launch.run_c11, return_address);
    launch.created_ns = clock_ns(CLOCK_MONOTONIC);
    launch.is_of_runtime = launch.birth.owner == OWNED_BY_RUNTIME && !is_forking_team;
    if (copy)
        *copy = launch;
    return copy;
}

static struct launch take(struct launch *copy) {
    struct launch launch = *copy;
    heap_free(copy);
    return launch;
}

/* ThreadSanitizer does not know of C11's threads at all. */
static bool is_before_sanitizer(const struct launch *launch) {
    return is_behind_sanitizer || (thread_sanitizer && launch->run_c11);
}

/* Apart, so that its caller has nothing on the stack and can leave by a tail call: no frame of spur's is then sampled.
 */
__attribute__((noinline)) static void *begin_thread(struct launch *copy) {
    if (!thread_sanitizer)
        spur_internal_host()->tracks->meet_thread(copy->created_ns, copy->is_of_runtime);
    if (is_sampled)
        sampler_meets_thread(is_before_sanitizer(copy));
    if (is_recorded)
        lives_begin_thread(copy->birth);
    return take(copy).argument;
}

static void *run_thread(void *copy) {
    void *(*run)(void *argument) = ((struct launch *)copy)->run;
    return run(begin_thread(copy));
}

static int run_c11_thread(void *copy) {
    int (*run)(void *argument) = ((struct launch *)copy)->run_c11;
    return run(begin_thread(copy));
}

/* `created` is NULL if there is no thread. Otherwise the copy is that one's by now. */
static void settle(struct launch *copy, struct birth birth, const pthread_t *created) {
    lives_end_creation(birth, created);
    if (!created)
        take(copy);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    start();
    struct launch *copy =
        prepare((struct launch){.run = run, .argument = argument}, (uintptr_t)__builtin_return_address(0));
    if (!copy)
        return ORIGINAL(pthread_create)(thread, attributes, run, argument);
    struct birth birth = copy->birth;
    int status = ORIGINAL(pthread_create)(thread, attributes, run_thread, copy);
    settle(copy, birth, status == 0 ? thread : NULL);
    return status;
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    start();
    struct launch *copy =
        prepare((struct launch){.run_c11 = run, .argument = argument}, (uintptr_t)__builtin_return_address(0));
    if (!copy)
        return ORIGINAL(thrd_create)(thread, run, argument);
    struct birth birth = copy->birth;
    int status = ORIGINAL(thrd_create)(thread, run_c11_thread, copy);
    settle(copy, birth, status == thrd_success ? thread : NULL);
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
