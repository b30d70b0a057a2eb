/* spur's API: name the parts of your program, and count its flops. Link with `pkg-config --cflags --libs spur`.
 *
 * Nothing needs to be started or finished. Recording is on under `spur record`, or with SPUR_OUTPUT=DIR in the
 * environment; otherwise these calls do next to nothing. They are safe from any thread, before MPI_Init and after
 * MPI_Finalize, but not from a signal handler. They never fail and keep errno: a call that makes no sense is ignored,
 * and `spur summary` reports it.
 *
 * With -DSPUR_DISABLE they all compile to nothing. */
#ifndef SPUR_SPUR_H
#define SPUR_SPUR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPUR_UNTRACED_ __attribute__((no_instrument_function))
#define SPUR_API __attribute__((visibility("default")))
#if __GNUC__ >= 6 && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER) && !defined(__CUDACC__)
#define SPUR_DIRECT_ __attribute__((noplt))
#else
#define SPUR_DIRECT_
#endif

/* Handles hold for the whole process. 0 is never a valid one. */
typedef uint32_t spur_event;
typedef uint32_t spur_stage;
typedef uint32_t spur_counter;

#ifdef SPUR_DISABLE
#include <spur/disabled.h>
#else

/* The event of that name; the same name gives the same event. The name is copied. A name that is known
 * costs a hash look-up and takes no lock. */
SPUR_API spur_event spur_event_register(const char *name);

/* End an event on the thread that began it. Events may nest, recurse and overlap. */
SPUR_API SPUR_DIRECT_ void spur_event_begin(spur_event event);
SPUR_API SPUR_DIRECT_ void spur_event_end(spur_event event);

/* A stage is a phase of the run with a table of its own. A thread that has pushed none follows the main thread. */
SPUR_API spur_stage spur_stage_register(const char *name);
SPUR_API void spur_stage_push(spur_stage stage);
SPUR_API void spur_stage_pop(void);

/* Adds floating-point operations to all events that are open on this thread. */
SPUR_API void spur_flops(double count);

/* A counter of your own, such as "cells" or "bytes read", which is summed per event as flops are. The same name gives
 * the same counter. Amounts may be negative. A process can have 200; beyond that the handle may be 0. */
SPUR_API spur_counter spur_counter_register(const char *name, const char *unit);
SPUR_API void spur_count(spur_counter counter, double amount);

/* Work on a GPU, which spur cannot see for itself: one copy in either direction, flops, and time. Flops on the GPU
 * count as flops too, so do not also give them to spur_flops. */
SPUR_API void spur_cpu_to_gpu(double bytes);
SPUR_API void spur_gpu_to_cpu(double bytes);
SPUR_API void spur_gpu_flops(double count);
SPUR_API void spur_gpu_time(double seconds);

/* The degrees of freedom, or the error, of an event's field 0 to 7 in the current stage. The last value counts. */
SPUR_API void spur_event_set_dof(spur_event event, int index, double value);
SPUR_API void spur_event_set_error(spur_event event, int index, double value);

/* What any process last set to 0 is still recorded, but `spur summary` shows it only with --all. */
SPUR_API void spur_event_set_visible(spur_event event, int visible);
SPUR_API void spur_stage_set_visible(spur_stage stage, int visible);

/* Instances that begin between these are left out, on all threads, and their time goes to the event around them. Pauses
 * nest: each needs its resume. */
SPUR_API void spur_event_pause(spur_event event);
SPUR_API void spur_event_resume(spur_event event);

/* The same for all events, MPI calls and counts. That time shows as an event "(recording paused)". Pause all ranks at
 * one point of the program, with no message under way, or their sends and receives will not pair up. */
SPUR_API void spur_pause(void);
SPUR_API void spur_resume(void);

/* Call this at the top of each iteration of the main loop, on one thread: it ends a step and begins the next. The last
 * step lasts until spur_steps_end, or else until MPI_Finalize or the end of the process. */
SPUR_API void spur_step(void);
SPUR_API void spur_steps_end(void);

/* Marks this moment for `spur tree --snapshot`, and waits until all of the process's records so far are on the disk. */
SPUR_API void spur_snapshot(void);

/* Switch the keeping of samples on and off, for all threads. The last call counts. At first it is on, unless
 * `spur record` had --sample-paused. In a run that is not sampled, these do nothing. */
SPUR_API void spur_sampling_start(void);
SPUR_API void spur_sampling_stop(void);

/* SPUR_SECTION("name"); is an event that ends with its scope, however that is left (except by longjmp). A literal
 * name is looked up once, any other name each time. */
#define SPUR_SECTION(name) SPUR_SECTION_NUMBERED_(name, __COUNTER__)

/* The same with a label, so that SPUR_SECTION_END(label); can end it sooner. Only the first end counts. */
#define SPUR_SECTION_AS(label, name) SPUR_SECTION_DECLARED_(name, as_##label)
#define SPUR_SECTION_END(label) spur_section_leave_(&spur_section_as_##label)

/* What follows only serves those macros, and spares the most frequent calls in a program that is not recorded. */

/* Once it is set, nothing will ever be recorded. */
SPUR_API extern unsigned char spur_is_idle_;

SPUR_UNTRACED_ static inline void spur_event_begin_(spur_event event) {
    if (!__atomic_load_n(&spur_is_idle_, __ATOMIC_RELAXED))
        spur_event_begin(event);
}

SPUR_UNTRACED_ static inline void spur_event_end_(spur_event event) {
    if (!__atomic_load_n(&spur_is_idle_, __ATOMIC_RELAXED))
        spur_event_end(event);
}

#define spur_event_begin(event) spur_event_begin_(event)
#define spur_event_end(event) spur_event_end_(event)

#define SPUR_SECTION_NUMBERED_(name, number) SPUR_SECTION_DECLARED_(name, number)
/* A constant makes the compiler decide before it inlines: a section in a function must not keep one caller's name. */
#ifdef __cplusplus
#define SPUR_CONSTANT_(constant, value) static const int constant = (value)
#else
#define SPUR_CONSTANT_(constant, value) enum { constant = __extension__(value) }
#endif
#define SPUR_SECTION_DECLARED_(name, number)                                                                           \
    SPUR_CONSTANT_(spur_is_literal_##number, __builtin_constant_p(name));                                              \
    static spur_event spur_known_##number;                                                                             \
    __attribute__((cleanup(spur_section_leave_), unused)) uint64_t spur_section_##number =                             \
        spur_section_begin_(name, spur_is_literal_##number != 0, &spur_known_##number)

/* Gives the event plus 1, and 0 stands for a section that has ended. */
SPUR_UNTRACED_ static inline uint64_t spur_section_begin_(const char *name, int is_literal, spur_event *known) {
    spur_event event = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (!event) {
        event = spur_event_register(name);
        if (is_literal)
            __atomic_store_n(known, event, __ATOMIC_RELEASE);
    }
    spur_event_begin(event);
    return event + UINT64_C(1);
}

SPUR_UNTRACED_ static inline void spur_section_leave_(uint64_t *section) {
    if (*section)
        spur_event_end((*section - 1) & UINT32_MAX);
    *section = 0;
}

#endif /* SPUR_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
