/* The API of libspur.a. `spur record` preloads libspur.so even into a program that has the archive's core, and two
 * cores would make two processes of it. So the calls go to the shared core if there is one, and the program's own then
 * stays idle. tools/build/prelink.sh gives each public_NAME here its NAME. */
#include <dlfcn.h>
#include <errno.h>
#include <spur/spur.h>

#include "recorder/core/host.h"

/* The result, the name, the parameters, and the statement's start and arguments that pass the call on. */
#define API(X)                                                                                                         \
    X(spur_event, spur_event_register, (const char *name), return, (name))                                             \
    X(void, spur_event_begin, (spur_event event), , (event))                                                           \
    X(void, spur_event_end, (spur_event event), , (event))                                                             \
    X(spur_stage, spur_stage_register, (const char *name), return, (name))                                             \
    X(void, spur_stage_push, (spur_stage stage), , (stage))                                                            \
    X(void, spur_stage_pop, (void), , ())                                                                              \
    X(void, spur_flops, (double count), , (count))                                                                     \
    X(spur_counter, spur_counter_register, (const char *name, const char *unit), return, (name, unit))                 \
    X(void, spur_count, (spur_counter counter, double amount), , (counter, amount))                                    \
    X(void, spur_cpu_to_gpu, (double bytes), , (bytes))                                                                \
    X(void, spur_gpu_to_cpu, (double bytes), , (bytes))                                                                \
    X(void, spur_gpu_flops, (double count), , (count))                                                                 \
    X(void, spur_gpu_time, (double seconds), , (seconds))                                                              \
    X(void, spur_event_set_dof, (spur_event event, int index, double value), , (event, index, value))                  \
    X(void, spur_event_set_error, (spur_event event, int index, double value), , (event, index, value))                \
    X(void, spur_event_set_visible, (spur_event event, int visible), , (event, visible))                               \
    X(void, spur_stage_set_visible, (spur_stage stage, int visible), , (stage, visible))                               \
    X(void, spur_event_pause, (spur_event event), , (event))                                                           \
    X(void, spur_event_resume, (spur_event event), , (event))                                                          \
    X(void, spur_pause, (void), , ())                                                                                  \
    X(void, spur_resume, (void), , ())                                                                                 \
    X(void, spur_step, (void), , ())                                                                                   \
    X(void, spur_steps_end, (void), , ())                                                                              \
    X(void, spur_snapshot, (void), , ())                                                                               \
    X(void, spur_sampling_start, (void), , ())                                                                         \
    X(void, spur_sampling_stop, (void), , ())                                                                          \
    X(const struct recorder_host *, spur_internal_host, (void), return, ())

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists */

static struct {
#define X(result, name, ...) __typeof__(name) *name;
    API(X)
#undef X
} core;

static bool is_chosen;

SPUR_API unsigned char public_spur_is_idle_;

/* It runs at the start, before the program could load a core that comes too late, or at an earlier call. Threads that
 * race here store the same values. */
__attribute__((constructor(101), cold, noinline)) static void choose_core(void) {
    int saved_errno = errno;
#define X(result, name, ...)                                                                                           \
    __typeof__(name) *shared_##name = dlsym(RTLD_NEXT, #name);                                                         \
    __atomic_store_n(&core.name, shared_##name ? shared_##name : name, __ATOMIC_RELAXED);
    API(X)
#undef X
    dlerror(); /* the program's next dlerror must not report our look-ups */
    __atomic_store_n(&is_chosen, true, __ATOMIC_RELEASE);
    if (!__atomic_load_n(&core.spur_internal_host, __ATOMIC_RELAXED)()->is_wanted())
        __atomic_store_n(&public_spur_is_idle_, true, __ATOMIC_RELAXED);
    errno = saved_errno;
}

#define X(result, name, parameters, start, arguments)                                                                  \
    SPUR_API result public_##name parameters;                                                                          \
    result public_##name parameters {                                                                                  \
        if (!__atomic_load_n(&is_chosen, __ATOMIC_ACQUIRE))                                                            \
            choose_core();                                                                                             \
        start __atomic_load_n(&core.name, __ATOMIC_RELAXED) arguments;                                                 \
    }
API(X)
#undef X

/* NOLINTEND(bugprone-macro-parentheses) */
