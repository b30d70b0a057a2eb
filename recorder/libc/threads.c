/* Stands in front of the calls that start threads, and tells the sampler of each. */
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "recorder/heap/heap.h"
#include "recorder/loading/library.h"
#include "recorder/loading/originals.h"
#include "recorder/sources/samples/sampler.h"

void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static bool has_started, is_sampled, is_behind_sanitizer;

/* Another library's constructor may start threads before this one's runs, but only from the first thread. */
__attribute__((constructor)) static void start(void) {
    if (has_started)
        return;
    int saved_errno = errno;
    has_started = true;
    is_behind_sanitizer =
        thread_sanitizer && object_of((void *)thread_sanitizer) != object_of((void *)ORIGINAL(pthread_create));
    is_sampled = spur_internal_host()->is_wanted() && sampler_start();
    errno = saved_errno;
}

struct launch {
    void *(*run)(void *argument);
    int (*run_c11)(void *argument);
    void *argument;
};

/* NULL for a thread that is not to be sampled. spur starts its own in a visit. */
static struct launch *prepare(struct launch launch) {
    struct launch *copy =
        is_sampled && !spur_internal_host()->sampling->is_visiting() ? heap_allocate(sizeof *copy) : NULL;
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
    sampler_meets_thread(is_before_sanitizer(copy));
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

static int settle(struct launch *copy, bool runs, int status) {
    if (!runs)
        take(copy);
    return status;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    start();
    struct launch *copy = prepare((struct launch){.run = run, .argument = argument});
    if (!copy)
        return ORIGINAL(pthread_create)(thread, attributes, run, argument);
    int status = ORIGINAL(pthread_create)(thread, attributes, run_thread, copy);
    return settle(copy, status == 0, status);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    start();
    struct launch *copy = prepare((struct launch){.run_c11 = run, .argument = argument});
    if (!copy)
        return ORIGINAL(thrd_create)(thread, run, argument);
    int status = ORIGINAL(thrd_create)(thread, run_c11_thread, copy);
    return settle(copy, status == thrd_success, status);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
