/* The journal's clock: the processor's cycle counter where that is stable, else CLOCK_MONOTONIC in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "formats/journal/entry.h"
#include "formats/journal/layout.h"

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* No fence: a reading may be off by the few instructions in flight, which costs less than the fence would. */
static inline uint64_t clock_ticks(bool use_counter) {
    if (__builtin_expect(use_counter, 1)) {
#if defined(__x86_64__)
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
        uint64_t ticks;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
#endif
    }
    return clock_ns(CLOCK_MONOTONIC);
}

/* Whether the counter runs at one rate and agrees between cores. SPUR_CLOCK=monotonic makes the answer no. */
bool clock_counter_is_usable(void);

struct clock_pair clock_pair_now(bool use_counter);

/* Describes this process as starting now: its clock and its id. */
void process_describe(struct process_numbers *process, bool use_counter);

/* Renews only the id and the start, which is safe after a fork. */
void process_start_now(struct process_numbers *process, bool use_counter);

/* A number that no other process, and no other call, comes up with. */
uint64_t unique_number(void);
