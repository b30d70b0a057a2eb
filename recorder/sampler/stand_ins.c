/* libspur-sampling.so: tells the sampler of each new thread, and of each library that is about to go. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "formats/base/error.h"
#include "recorder/core/host.h"
#include "recorder/heap/heap.h"
#include "recorder/loading/library.h"
#include "recorder/sampler/plugin.h"

#define EXPORTED __attribute__((visibility("default")))

void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static struct {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(dlclose) *dlclose;
} real;

static const struct sampler_plugin *sampler;
static bool is_behind_sanitizer;

/* Another library's constructor may start threads before this one's runs, but only from the first thread. */
__attribute__((constructor)) static void start(void) {
    if (real.dlclose)
        return;
    int saved_errno = errno;
    real.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
    real.thrd_create = dlsym(RTLD_NEXT, "thrd_create");
    real.dlclose = dlsym(RTLD_NEXT, "dlclose");
    is_behind_sanitizer =
        thread_sanitizer && object_of((void *)thread_sanitizer) != object_of((void *)real.pthread_create);
    if (spur_internal_host()->is_wanted()) {
        void *library = open_beside_this(SAMPLER_LIBRARY);
        sampler_start *start_sampler = library ? dlsym(library, SAMPLER_START_NAME) : NULL;
        struct error error;
        if (start_sampler) {
            sampler = start_sampler();
        } else {
            error_set(&error, "the program is not sampled: %s", dlerror());
            spur_internal_host()->warn_once_per_job(error.message);
        }
    }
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
        sampler && !spur_internal_host()->sampling->is_visiting() ? heap_allocate(sizeof *copy) : NULL;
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
    sampler->thread_starts(is_before_sanitizer(copy));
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

static int settle(struct launch *copy, bool has_started, int status) {
    if (!has_started)
        take(copy);
    return status;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    start();
    struct launch *copy = prepare((struct launch){.run = run, .argument = argument});
    if (!copy)
        return real.pthread_create(thread, attributes, run, argument);
    int status = real.pthread_create(thread, attributes, run_thread, copy);
    return settle(copy, status == 0, status);
}

EXPORTED int thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    start();
    struct launch *copy = prepare((struct launch){.run_c11 = run, .argument = argument});
    if (!copy)
        return real.thrd_create(thread, run, argument);
    int status = real.thrd_create(thread, run_c11_thread, copy);
    return settle(copy, status == thrd_success, status);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

EXPORTED int dlclose(void *handle) {
    start();
    if (sampler)
        sampler->unloading();
    int status = real.dlclose(handle);
    if (sampler)
        sampler->unloaded();
    return status;
}
